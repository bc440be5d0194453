// Splits a line that nvcc would give to a shell, so that we need no shell.
#pragma once

#include <string_view>

#include "util/process.h"

namespace cubinet::toolkit {

// Knows quotes and backslashes. Throws NotUnderstood at anything else that a shell
// would act on, unless told to take such characters as text.
Arguments split_shell_words(std::string_view line, bool literal);

}  // namespace cubinet::toolkit
