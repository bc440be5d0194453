// Takes apart an nvcc command that does more than compile one source, so that each compile can be
// cached.
//
//   nvcc -O3 a.cu b.cpp -o app   ─▶   nvcc -O3 a.cu -c -o OBJECTS/0/a.o
//                                     nvcc -O3 OBJECTS/0/a.o b.cpp -o app
//
// nvcc itself does the same, with the same stages for each source.
#pragma once

#include "toolkit/command.h"

namespace cubinet::toolkit {

struct CommandParts {
  std::vector<Arguments> compiles;  // one for each CUDA source, in order
  Arguments rest;                   // for plain nvcc, afterwards; empty if nothing is left
};

// A command that cannot be taken apart is its own only compile. `object_folder` is called for
// each object that is made only to be linked, and gives a new folder. Throws NotUnderstood.
CommandParts split_nvcc_command(const Arguments& arguments, const fs::path& directory,
                                const std::function<fs::path()>& object_folder);

}  // namespace cubinet::toolkit
