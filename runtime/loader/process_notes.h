// Finds cubinet's notes in the program and in every library that is loaded now.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cubinet::loader {

// A copy, since another thread may unload the library.
struct ProcessNote {
  uint32_t type = 0;
  std::string descriptor;
  // For a declaration: how many images its fatbin really has; zero if it cannot be read.
  size_t images = 0;
};

// The objects of a target share one declaration, which is given once.
std::vector<ProcessNote> find_process_notes();

}  // namespace cubinet::loader
