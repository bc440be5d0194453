// Finds the toolkits that pip has installed.
//
// From CUDA 13 on, NVIDIA's wheels unpack into one toolkit, `nvidia/cu13` among Python's packages.
// pip puts none of it on PATH.
#pragma once

#include <map>

#include "core/target.h"
#include "util/files.h"

namespace cubinet::toolkit {

// In a `pip install --target` folder, or in a Python prefix such as a virtual environment.
// Each result holds `bin/nvcc`; the newest CUDA comes first.
std::vector<fs::path> pip_toolkits_in(const fs::path& folder);

// Those of PYTHONPATH, the active virtual or conda environment, the user's site and the `python3`
// on PATH, in that order. One may appear twice.
std::vector<fs::path> find_pip_toolkits();

// The release of each wheel that holds a part of the toolkit's compiler, by the name that pip
// takes. Empty for a toolkit that pip did not install.
std::map<std::string, Version> compiler_wheels_of(const fs::path& toolkit);

}  // namespace cubinet::toolkit
