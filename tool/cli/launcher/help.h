#pragma once

#include "util/terminal.h"

namespace cubinet::cli {

// Wrapped to fit that stream's terminal.
std::string launcher_help(Stream stream);

}  // namespace cubinet::cli
