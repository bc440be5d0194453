// How large a fleet may be. Reading takes linear time up to each limit, and stops there.
// docs/limits.md states them.
#pragma once

#include <string>
#include <string_view>

#include "util/codes.h"
#include "util/text.h"

namespace cubinet::fleet::limit {

inline constexpr size_t file_mib = 256;      // Kubernetes allows 5,000 nodes, of about 20 kB each
inline constexpr size_t lines = 10'000'000;  // `nvidia-smi -q` prints about 250 for each GPU
inline constexpr size_t rows = 1'000'000;    // of a CSV file
inline constexpr size_t row_bytes = 65'536;
inline constexpr size_t list_bytes = 65'536;  // of an architecture list
inline constexpr size_t pools = 20'000;
inline constexpr size_t name_bytes = 256;  // of a GPU
inline constexpr size_t mistakes = 100;    // reported in one run

// Refuses `count` of `things`, as in "rows in a fleet", if it is more than `most`.
inline void check(size_t count, size_t most, std::string_view things, const std::string& location) {
  if (count <= most) return;
  throw Error({.code = code::over_limit,
               .problem = fmt::format("cubinet reads at most {} {}", most, things),
               .location = location,
               .helps = {"check that this is the right file; a fleet needs each GPU and driver "
                         "only once"}});
}

}  // namespace cubinet::fleet::limit
