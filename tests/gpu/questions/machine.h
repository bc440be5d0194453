// What the driver and nvidia-smi say about this machine, short of anything that identifies it.
#pragma once

#include "findings.h"
#include "questions/asking.h"

namespace cubinet::kit {

// The record's `simulated` and `driver`, which need no GPU.
Findings describe_driver();
// The record's `devices`. Throws if there is none.
Findings describe_devices();

namespace ask {

Answer compute_capability();
Answer multiprocessor_limits();
Answer nvidia_smi();

}  // namespace ask
}  // namespace cubinet::kit
