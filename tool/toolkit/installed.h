// Lists the places on this machine that may hold a CUDA toolkit.
#pragma once

#include "toolkit/toolkit.h"

namespace cubinet::toolkit {

// Folders that may hold a toolkit, or only its libraries.
std::vector<fs::path> toolkit_roots();
// On PATH, in those folders and among Python's packages. One may appear twice.
std::vector<fs::path> every_nvcc();
// The default toolkit, and then each other of those that works.
std::vector<Toolkit> working_toolkits();

}  // namespace cubinet::toolkit
