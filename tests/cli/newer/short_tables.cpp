// The tables as they were at the CUDA release that TABLES_END names, such as `13.0`.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/tables.h"

namespace cubinet {
namespace {

Version tables_end() {
  const char* text = std::getenv("TABLES_END");  // NOLINT(concurrency-mt-unsafe): none is set
  return parse_version(text ? text : "").value();
}

}  // namespace

std::span<const CudaRelease> known_releases() {
  static const CudaRelease* const end =
      std::ranges::upper_bound(tables::releases, tables_end(), {}, &CudaRelease::cuda);
  return {tables::releases, end};
}

std::span<const Generation> known_generations() {
  static const std::vector<Generation> known = [] {
    std::vector<Generation> all(std::begin(tables::generations), std::end(tables::generations));
    std::erase_if(all, [](const Generation& gpu) { return gpu.first_toolkit > tables_end(); });
    return all;
  }();
  return known;
}

}  // namespace cubinet
