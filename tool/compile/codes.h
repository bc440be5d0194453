// The diagnostic codes of the launcher and its cache.
#pragma once

#include "util/diagnostic.h"

namespace cubinet::code {

inline constexpr Code plain_nvcc{408};
inline constexpr Code modes_differ{409};
inline constexpr Code bad_trace{410};
inline constexpr Code no_compiles{411};
inline constexpr Code targets_miss_pool{412};
inline constexpr Code setting_replaced{413};
inline constexpr Code remote_cache_failed{605};

}  // namespace cubinet::code
