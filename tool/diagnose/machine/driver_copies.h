// Finds every libcuda on this machine, without loading any.
//
// Only one is ever loaded, and many failures come from its being the wrong one.
#pragma once

#include "util/files.h"

namespace cubinet::diagnose {

struct DriverCopy {
  enum class Kind { driver, stub, compatibility };

  fs::path path;
  Kind kind = Kind::driver;  // by its folder's name
  std::string version;       // `580.65.06`, if the file's real name has it
  bool loaded = false;
};

std::string_view to_string(DriverCopy::Kind kind);

// Where the dynamic linker looks for libcuda.so.1, in order: folders, and its cache.
std::vector<fs::path> library_search_path();

// The loaded one first. Also looks in the toolkits, which the dynamic linker does not.
std::vector<DriverCopy> find_driver_copies(const fs::path& loaded,
                                           const std::vector<fs::path>& toolkit_roots);

// `580.65.06`, or empty if the module is not loaded.
std::string kernel_module_version();

}  // namespace cubinet::diagnose
