// Says whether a binary runs on this machine: `check`, with the GPUs here as the fleet,
// and with what the environment does to the driver.
#pragma once

#include <string>
#include <vector>

#include "audit/judge/verdict.h"
#include "diagnose/machine/machine_info.h"

namespace cubinet::diagnose {

struct LocalVerdict {
  std::string path;
  Fit runs = Fit::no;             // on every GPU here
  std::vector<Verdict> verdicts;  // for each of the machine's pools
  std::vector<Diagnostic> diagnostics;
};

// Takes anything that `check` does. Throws Error if it cannot be read or has no CUDA code.
LocalVerdict judge_here(const std::string& path, const MachineInfo& machine);

}  // namespace cubinet::diagnose
