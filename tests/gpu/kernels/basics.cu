__device__ int total = 41;
__managed__ int step = 1;

// Says which target the running code was compiled for.
extern "C" __global__ void report(int* out) { *out = __CUDA_ARCH__ / 10; }

extern "C" __global__ void multiply_add(int* data, char add, long long factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] = static_cast<int>(data[i] * factor + add);
}

// Passes all of the data through dynamic shared memory.
extern "C" __global__ void reverse(int* data, int count) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = data[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) data[i] = staged[count - 1 - i];
}

extern "C" __global__ void advance() { total += step; }

extern "C" __global__ void nothing() {}

extern "C" __global__ void count_threads(int* out) { atomicAdd(out, 1); }
