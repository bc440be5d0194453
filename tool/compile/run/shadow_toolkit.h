// A folder that looks like the CUDA toolkit, but whose nvcc goes through the launcher.
//
// Builds find nvcc on PATH or under CUDA_HOME, and then look for headers and libraries beside it.
// So all else in the folder is a link to the real thing. CMake remembers nvcc's path, and
// so the folder outlives the run, and its nvcc remembers the targets.
#pragma once

#include "toolkit/toolkit.h"

namespace cubinet::compile {

// Makes it under `parent` unless it is there, and returns its path. Throws Error.
fs::path make_shadow_toolkit(const fs::path& parent, const toolkit::Toolkit& toolkit,
                             const fs::path& launcher, const std::vector<Target>& targets);

// The value of CUBINET_TARGETS.
std::string targets_variable(const std::vector<Target>& targets);

}  // namespace cubinet::compile
