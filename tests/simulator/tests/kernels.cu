// One of each thing that the simulator reads from an image.
__device__ int counter = 7;
__device__ int zeros[5];
__constant__ int table[3] = {1, 2, 3};
__managed__ int total = 11;

struct Large {
  char bytes[20000];
};

extern "C" {

__global__ void scale(float* data, char index, double factor) {
  *data *= factor + counter + zeros[index] + table[index] + total;
}

__global__ void __launch_bounds__(128) bounded(float* data) {
  __shared__ float tile[300];
  tile[threadIdx.x] = data[0];
  __syncthreads();
  data[1] = tile[5];
}

__global__ void large(char* out, const __grid_constant__ Large in) { *out = in.bytes[19999]; }

#if __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2, 1, 1) paired() {}
#endif
}
