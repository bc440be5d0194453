#pragma once

namespace lib {
typedef enum { low = 1, high = 2 } Flags;
inline __device__ int operator|(Flags, Flags) { return 7; }
}  // namespace lib
