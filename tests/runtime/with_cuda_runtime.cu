// Uses the wrapper under nvcc, beside the CUDA runtime, and prints what each makes of the machine.
#include <cstdio>
#include <cubinet/cubinet.hpp>

int main(int, char** argv) {
  cudaStream_t stream = nullptr;
  std::printf("%s\n", cudaGetErrorName(cudaStreamCreate(&stream)));
  try {
    const auto bundle = cubinet::Bundle::from_file(argv[1]);
    float* data = nullptr;
    bundle.kernel("scale").launch(cubinet::Launch(stream).grid(dim3(1)).block(32), data, 2.0, 0);
  } catch (const cubinet::Error& error) {
    std::printf("%s\n", cubinet_status_name(error.status()));
  }
}
