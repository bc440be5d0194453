// Unpacks a package: all of it, checked, or nothing.
#pragma once

#include "util/files.h"

namespace cubinet::bundle {

// Makes the package's folder in `parent`, and returns its path. It replaces nothing.
// Throws Error.
fs::path unpack_package(const fs::path& package, const fs::path& parent);

}  // namespace cubinet::bundle
