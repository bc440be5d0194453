// The names under which the pipeline counts in the cache.
#pragma once

#include <string_view>

namespace cubinet::compile::counter {

inline constexpr const char* direct_hits = "direct hits";
inline constexpr const char* staged = "staged compiles";
inline constexpr const char* failed = "failed compiles";
// Followed by the reason, or the tool.
inline constexpr std::string_view plain_nvcc = "plain nvcc: ";
inline constexpr std::string_view stage_hit = "stage hit: ";
inline constexpr std::string_view stage_run = "stage run: ";
inline constexpr std::string_view fast_mode = "fast mode: ";
inline constexpr std::string_view sccache = "sccache: ";

}  // namespace cubinet::compile::counter
