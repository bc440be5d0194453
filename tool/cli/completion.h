// Answers the shells' completion scripts, which run `cubinet --complete WORD...`.
#pragma once

#include "cli/command.h"

namespace cubinet::cli {

// One to a line. `words` follow the program's name, and the last is the one being typed. `options`
// are those of the command that they start with. With no candidates, the shell offers files.
std::string completions(const Program& program, const std::vector<Option>& options,
                        const Strings& words);

}  // namespace cubinet::cli
