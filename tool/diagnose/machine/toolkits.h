// Finds the CUDA toolkits that are installed, and whether each can compile here.
#pragma once

#include <optional>
#include <vector>

#include "toolkit/host_limits.h"

namespace cubinet::diagnose {

struct InstalledToolkit {
  toolkit::Toolkit toolkit;
  toolkit::HostFit host;
  bool is_default = false;  // the one that cubinet would use
};

// The default first. Adds what is wrong with any of them to `diagnostics`.
std::vector<InstalledToolkit> find_toolkits(const std::optional<fs::path>& nvcc,
                                            std::vector<Diagnostic>& diagnostics);

}  // namespace cubinet::diagnose
