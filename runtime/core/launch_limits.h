// How large a launch may be. These are the same on every GPU that a CUDA 12 driver has, so the
// build can apply them to a declared shape as the loader does to a given one.
#pragma once

#include "core/manifest.h"

namespace cubinet {

struct LaunchLimit {
  Extent each;  // dimension
  uint64_t total;

  constexpr bool allows(const Extent& size) const {
    return size[0] <= each[0] && size[1] <= each[1] && size[2] <= each[2] && volume(size) <= total;
  }
};

inline constexpr LaunchLimit block_limit{{1024, 1024, 64}, 1024};                // in threads
inline constexpr LaunchLimit cluster_limit{{16, 16, 16}, 16};                    // in blocks
inline constexpr LaunchLimit grid_limit{{INT32_MAX, 65535, 65535}, UINT64_MAX};  // in blocks

}  // namespace cubinet
