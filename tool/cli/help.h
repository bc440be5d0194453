// The text of `--help`. CLI11's own does not wrap, and changes with its version.
#pragma once

#include "cli/command.h"

namespace cubinet::cli {

std::string program_help(const Program& program, size_t width);
std::string command_help(const Program& program, const Command& command, const std::string& remark,
                         const std::vector<Option>& options, const std::string& example,
                         size_t width);

}  // namespace cubinet::cli
