// Becomes the compiler itself, after logging and counting why.
#pragma once

#include "util/process.h"

namespace cubinet::cli {

// The reason is what is counted. The detail, if there is one, is logged in its place.
[[noreturn]] void become_nvcc(const Arguments& command, const std::string& reason,
                              const std::string& detail = {});
[[noreturn]] void become_other_compiler(const Arguments& command);

}  // namespace cubinet::cli
