// What host code can see of a source: all but the bodies of its device functions.
#pragma once

#include "compile/slice/outline.h"
#include "util/hash.h"

namespace cubinet::compile {

// Of the project's own code. If it differs between two targets, so may the kernels that host code
// asks for, or the assertions that it meets.
Digest digest_of_interface(const Outline& outline);

// A source without the bodies of the project's kernels and `__device__` functions, for which
// cudafe++ writes nothing that the host compiles.
struct HostView {
  struct Body {
    Digest text;
    uint32_t token = 0;  // its first
  };

  Digest digest;                // without positions
  std::vector<uint32_t> lines;  // the number of each line that is left, but for blank ones
  std::vector<Body> bodies;
  std::vector<std::string_view> quoted_files;  // of each of `lines`
};

// Throws CannotSlice.
HostView host_view_of(const Outline& outline);

// Takes what cudafe++ wrote for a source with the same digest and `old_lines`, and moves its line
// markers. Nothing if a line was split or joined.
std::optional<std::string> move_line_markers(std::string_view host_code,
                                             const std::vector<uint32_t>& old_lines,
                                             const HostView& now);

}  // namespace cubinet::compile
