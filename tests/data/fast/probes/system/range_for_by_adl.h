#pragma once

namespace lib {
struct Row {
  int* p;
};
inline __device__ int* begin(Row r) { return r.p; }
inline __device__ int* end(Row r) { return r.p + 4; }
}  // namespace lib
