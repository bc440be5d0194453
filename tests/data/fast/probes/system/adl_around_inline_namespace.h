#pragma once

namespace lib {
inline namespace v2 {
struct Item {};
}  // namespace v2
inline __device__ int weight(Item) { return 1; }
}  // namespace lib
