// The text of `--help`. CLI11's own does not wrap, and changes with its version.
#pragma once

#include "cli/usage.h"

namespace cubinet::cli {

std::string program_help(const ProgramUsage& program, size_t width);
std::string command_help(const ProgramUsage& program, const CommandUsage& command, size_t width);

}  // namespace cubinet::cli
