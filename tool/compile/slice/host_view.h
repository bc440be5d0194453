// What host code can see of a source: all but the bodies of its device functions.
#pragma once

#include "compile/slice/outline.h"
#include "util/hash.h"

namespace cubinet::compile {

// Of the project's own code. If it differs between two targets, so may the kernels that host code
// asks for, or the assertions that it meets.
Digest digest_of_interface(const Outline& outline);

// A source without the bodies of the project's kernels and `__device__` functions, for which
// cudafe++ writes nothing that the host compiles, and without the numbers that may be `__LINE__`.
struct HostView {
  struct Body {
    Digest text;
    uint32_t token = 0;  // its first
  };
  struct Number {
    uint32_t line = 0;  // an index into `lines`
    uint32_t value = 0;
  };

  Digest digest;                // without positions
  std::vector<uint32_t> lines;  // the number of each line that is left, but for blank ones
  std::vector<Body> bodies;
  std::vector<Number> numbers;
  std::vector<std::string_view> quoted_files;  // of each of `lines`
};

// Throws CannotSlice.
HostView host_view_of(const Outline& outline);

}  // namespace cubinet::compile
