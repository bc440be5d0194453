// Says how two versions of one of a compile's files differ, for `verify` mode.
//
// Any difference in the bytes counts, unless it is listed here as harmless. The formats are
// read only to say where it lies, so a part that no reader knows cannot pass unseen.
//
//   cubin         nothing is harmless
//   PTX           layout, comments, and the order of functions, with the labels that count them
//   launch stubs  layout, line markers, and the numbers of temporaries
//   host code     what stands under `#if 0`, and how a line marker is spelled
//   all else      nothing is harmless
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::compile {

// Clauses such as "kernel `scale` has different machine code". Those on kernels come first.
using Differences = std::vector<std::string>;

// For a cubin, PTX, LTO-IR or whatever else a fatbin holds.
Differences compare_images(std::string_view exact, std::string_view fast);
Differences compare_launch_stubs(std::string_view exact, std::string_view fast);
// For what cudafe++ writes.
Differences compare_host_code(std::string_view exact, std::string_view fast);

}  // namespace cubinet::compile
