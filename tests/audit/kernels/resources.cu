__device__ int counter;
__constant__ float table[8];
__managed__ double total;

namespace ops {
template <typename T>
__global__ void __launch_bounds__(128) scale(T* values, char index, double factor) {
  __shared__ T tile[300];
  T scratch[40];
  for (int i = 0; i < counter; ++i) scratch[i] = values[i];
  tile[threadIdx.x] = scratch[index];
  __syncthreads();
  values[threadIdx.x] = tile[index] * factor + table[index] + total;
}
template __global__ void scale<float>(float*, char, double);
}  // namespace ops

extern "C" __global__ void
#if __CUDA_ARCH__ >= 900
__cluster_dims__(2, 1, 1)
#endif
    fill(int* values) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = values[0];
  __syncthreads();
  values[threadIdx.x] = staged[1];
}
