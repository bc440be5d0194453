#include "basics.cu"

// The header's copy of it must have the same padding.
struct Series {
  char step;
  long long first;
};

template <int Count>
__global__ void fill(int* out, Series series) {
  for (int i = 0; i < Count; ++i) out[i] = static_cast<int>(series.first + i * series.step);
}

template __global__ void fill<2>(int*, Series);
