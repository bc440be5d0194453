// What a compiler said, in the form in which a build shows it.
#pragma once

#include <string>
#include <string_view>

#include "compile/job.h"

namespace cubinet::bundle {

// Output that quotes binary data is cut to a few short lines. A compiler that is made to include
// such a file has a complaint for every few bytes, and quotes a long line with each.
std::string readable_output(std::string_view output);

// Readable, and each message once: nvcc repeats a warning for each target.
std::string distinct_messages(const compile::CompileResult& result);

}  // namespace cubinet::bundle
