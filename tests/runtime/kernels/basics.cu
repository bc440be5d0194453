// Kernels of each kind of name, and variables of each kind.
__device__ int counter = 41;
__managed__ int managed = 7;

namespace ops {
__constant__ float table[4] = {1, 2, 3, 4};

template <typename T>
__global__ void fill(T* out) {
  *out = table[counter % 4];
}
template __global__ void fill<float>(float*);
}  // namespace ops

extern "C" __global__ void scale(float* data, double factor, int count) {
  if (threadIdx.x < count) data[threadIdx.x] *= factor;
}

extern "C" __global__ void __launch_bounds__(128) count() { counter += managed; }

extern "C" __global__ void staged(int* out) {
  __shared__ int fixed[256];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = dynamic[threadIdx.x];
  __syncthreads();
  *out = fixed[*out];
}

__global__ void twice(int* value) { *value *= 2; }
__global__ void twice(float* value) { *value *= 2; }
