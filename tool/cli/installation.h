// The other parts of the installation that this program belongs to. Both throw Error if the part
// is missing.
#pragma once

#include "util/files.h"

namespace cubinet::cli {

fs::path installed_launcher();
fs::path installed_cmake_package();

}  // namespace cubinet::cli
