// The environment variables that change which code is built or loaded.
#pragma once

#include <string>
#include <vector>

#include "diagnose/machine/driver_probe.h"
#include "diagnose/machine/toolkits.h"

namespace cubinet::diagnose {

struct SetVariable {
  std::string name;
  std::string value;
  std::string_view effect;
};

// Those that are set.
std::vector<SetVariable> variables_that_matter();

// The variable that makes the driver ignore machine code, or null.
const char* variable_forcing_jit();

// Warns of settings that work against these toolkits and GPUs.
std::vector<Diagnostic> doubtful_variables(const std::vector<InstalledToolkit>& toolkits,
                                           const std::vector<DetectedGpu>& gpus);

}  // namespace cubinet::diagnose
