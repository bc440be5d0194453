// Answers the shells' completion scripts, which run `cubinet --complete WORD...`.
#pragma once

#include "cli/usage.h"

namespace cubinet::cli {

// `words` follow the program's name, and the last is the one being typed. With no candidates,
// the shell offers files.
std::vector<std::string> completions(const ProgramUsage& program,
                                     const std::vector<std::string>& words);

}  // namespace cubinet::cli
