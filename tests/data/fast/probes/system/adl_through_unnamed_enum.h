#pragma once

namespace lib {
typedef enum { nearest, zero } Rounding;
inline __device__ int code(Rounding) { return 1; }
}  // namespace lib
