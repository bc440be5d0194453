#pragma once

namespace lib {
struct Item {};
inline namespace ops {
inline __device__ int weight(Item) { return 1; }
}  // namespace ops
}  // namespace lib
