// Starts the driver exactly as the runtime's loader does, and says what it saw.
//
// People ask when the driver is broken, so it is started in a child process: a crash,
// an exit or a hang in there is one more finding.
#pragma once

#include <chrono>

#include "core/compat.h"
#include "util/diagnostic.h"
#include "util/files.h"

namespace cubinet::diagnose {

struct DetectedGpu {
  std::string name;
  Device device;
};

struct DriverProbe {
  fs::path library;  // the libcuda.so.1 that loaded, or empty
  Version cuda;      // unknown if it did not say
  std::vector<DetectedGpu> gpus;
  std::optional<Diagnostic> problem;  // whenever there are no GPUs
};

// Forks, so call it while no other thread runs.
DriverProbe probe_driver(std::chrono::seconds timeout);

}  // namespace cubinet::diagnose
