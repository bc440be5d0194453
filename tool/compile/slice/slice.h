// Removes from a preprocessed source the declarations that device code cannot reach.
//
// cicc spends most of its time on small files parsing headers that no kernel uses. The
// pruned text is also a better cache key: comments and host code are not in it.
#pragma once

#include <string>
#include <string_view>

#include "compile/slice/tokens.h"
#include "util/hash.h"

namespace cubinet::compile {

struct PrunedSource {
  std::string text;            // each declaration keeps its file, line and column
  Digest tokens;               // of the text, without positions or layout
  bool asks_position = false;  // as `__builtin_LINE` does, so that the tokens are not all
  bool is_whole = false;       // no declaration was dropped
};

// Files under `toolkit_folder` count as system headers. Throws CannotPrune.
PrunedSource prune(std::string_view preprocessed, std::string_view toolkit_folder);

}  // namespace cubinet::compile
