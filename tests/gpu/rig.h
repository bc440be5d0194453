// What the loader's checks share. Each check throws, or returns what it saw.
#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cubinet/cubinet.hpp>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "kit.cubinet.h"
#include "selection.h"

namespace cubinet::kit {

using Numbers = std::vector<int>;

inline void expect(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}
inline void cuda(cudaError_t error) { expect(error == cudaSuccess, cudaGetErrorString(error)); }

inline Numbers counting(size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

inline Numbers download(const void* address, size_t count) {
  Numbers numbers(count);
  cuda(cudaDeviceSynchronize());
  cuda(cudaMemcpy(numbers.data(), address, count * sizeof(int), cudaMemcpyDeviceToHost));
  return numbers;
}

inline void upload(void* address, const Numbers& numbers) {
  cuda(cudaMemcpy(address, numbers.data(), numbers.size() * sizeof(int), cudaMemcpyHostToDevice));
  cuda(cudaDeviceSynchronize());
}

// Launches a raw handle with nothing of the loader's in between, and returns the CUresult.
inline int driver_launch(void* handle, const Dim3& grid, const Dim3& block, void* stream,
                         void** arguments) {
  using Call = int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                       void*, void**, void**);
  static const auto call =
      reinterpret_cast<Call>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"));
  return call(handle, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, stream, arguments,
              nullptr);
}

// What a check starts with. The bundle is its own, so its first launch is a cold one.
struct Rig {
  Rig(const cubinet_ranked_gpu& ranked, std::string ptx_bundle)
      : device(ranked.device),
        gpu(*ranked.gpu),
        ptx_path(std::move(ptx_bundle)),
        count(static_cast<int>(gpu.shared_memory / sizeof(int))) {
    cuda(cudaSetDevice(device));
    cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    cuda(cudaMalloc(&data, gpu.shared_memory));
    upload(data, counting(count));
  }

  Launch one_thread() const { return Launch(stream).grid(1).block(1); }

  void multiply_add(const Bundle& from, cudaStream_t on) const {
    from.kernel("multiply_add")
        .launch(Launch(on).grid(count / 256 + 1).block(256), data, char{5}, 3LL, count);
  }

  void expect_multiply_adds(int times) const {
    Numbers expected = counting(count);
    for (int i = 0; i < times; ++i)
      for (int& value : expected) value = value * 3 + 5;
    expect(download(data, count) == expected, "the results differ from the CPU's");
  }

  // Returns the target, once the running code has confirmed it.
  std::string running_target(const Kernel& report) const {
    const std::string target = report.load(stream).target;
    report.launch(one_thread(), data);
    const int sm = download(data, 1)[0];
    expect(target.ends_with("_" + std::to_string(sm)),
           "the loader chose " + target + ", and the kernel reports " + std::to_string(sm));
    return target;
  }

  int device;
  const cubinet_gpu& gpu;
  std::string ptx_path;
  int count;  // of the numbers at `data`: as many as shared memory holds
  Bundle bundle{kit_cubinet};
  cudaStream_t stream = nullptr;
  void* data = nullptr;
};

}  // namespace cubinet::kit
