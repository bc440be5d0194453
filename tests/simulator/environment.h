// Every environment variable that the simulator reads: its own, and the real driver's.
#pragma once

#include <vector>

#include "image.h"

namespace cubinet::sim {

/// A malformed variable is reported on stderr and gives a machine whose cuInit fails.
Machine machine_from_environment();

LoadPolicy load_policy_from_environment();

/// Which of `count` GPUs CUDA_VISIBLE_DEVICES shows, in its order. It takes indices only.
std::vector<int> visible_slots(int count);

}  // namespace cubinet::sim
