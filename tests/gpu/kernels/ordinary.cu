// A program that knows nothing of cubinet, and leaves loading to the CUDA runtime.
#include <cstdio>
#include <utility>

__constant__ int step;
__device__ int total;

template <int N>
__global__ void add() {
  atomicAdd(&total, N * step);
}

// Enough kernels that pruning frees whole pages.
template <int... N>
void launch_each(std::integer_sequence<int, N...> /*all*/) {
  (add<N><<<2, 32>>>(), ...);
}

bool is_right_on(int device) {
  constexpr int kernels = 16;
  const int three = 3;
  int sum = 0;
  cudaSetDevice(device);
  cudaMemcpyToSymbol(step, &three, sizeof three);
  launch_each(std::make_integer_sequence<int, kernels>());
  cudaMemcpyFromSymbol(&sum, total, sizeof sum);
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) std::printf("GPU %d: %s\n", device, cudaGetErrorString(error));
  return error == cudaSuccess && sum == 64 * three * kernels * (kernels - 1) / 2;
}

int main() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    std::puts(cudaGetErrorString(error));
    return 2;
  }
  for (int device = 0; device < count; ++device)
    if (!is_right_on(device)) return 1;
  return count == 0 ? 2 : 0;
}
