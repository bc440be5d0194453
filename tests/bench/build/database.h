// Reads the `nvcc -c` commands of a compile_commands.json, and ignores the others.
#pragma once

#include <vector>

#include "units.h"

namespace cubinet::bench {

// The units have no root yet. Throws Error.
std::vector<Unit> read_database(const fs::path& path);

}  // namespace cubinet::bench
