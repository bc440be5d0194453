// With CUDA's headers. Each line marked `refused` must be named by an error, and no other.
#include <cuda_fp16.h>

#define SWAPPED_ON_THE_HOST
#include "ops.cubinet.hpp"
#include "shared.h"

struct OtherRange {
  short low;
  long high;
};
struct Flags {
  unsigned a : 3, b : 5;
};

void call(const cubinet::Launch& one, float* floats, double* doubles, const float* constants,
          __half gain, __half2 pair, int (*rows)[4]) {
  ops::halves(one, &gain, gain, pair);
  ops::vectors(one, float2{1, 2});
  ops::odd(one, 'a', ops::Map{}, Flags{}, rows);
  ops::gemm(one, floats, floats, doubles, 1);                // refused
  ops::gemm(one, floats, floats, constants, 1);              // refused
  ops::gemm(one, floats, floats, floats);                    // refused
  ops::fill<float, 3>(one, floats, 1);                       // refused
  ops::halves(one, &gain, 1.0f, pair);                       // refused
  ops::own(one, 'a', geo::Shape{}, {}, geo::Order::by_row);  // refused
  ops::from_c(one, OtherRange{}, quick, nullptr);            // refused
}
