// All that `doctor` learns about this machine.
//
// What is merely absent is a warning, since a build machine needs no GPU and a server no
// toolkit. What is present and does not work is an error.
#pragma once

#include "diagnose/machine/driver_copies.h"
#include "diagnose/machine/variables.h"
#include "fleet/fleet.h"

namespace cubinet::diagnose {

struct MachineInfo {
  std::vector<InstalledToolkit> toolkits;
  DriverProbe driver;
  std::vector<DriverCopy> copies;
  std::vector<fs::path> searched;
  std::string kernel_module;
  std::vector<SetVariable> variables;
  std::vector<fleet::Pool> pools;  // one for each kind of GPU
  std::vector<Diagnostic> diagnostics;
};

// Call it while no other thread runs.
MachineInfo examine_machine(const std::optional<fs::path>& nvcc, std::chrono::seconds timeout);

}  // namespace cubinet::diagnose
