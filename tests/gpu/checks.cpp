// Checks the loader on every local GPU, beside the CUDA runtime. Exits with 0 if all
// checks pass, 1 if any fails, and 2 if there is no GPU to run them on.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cubinet/cubinet.hpp>
#include <future>
#include <numeric>
#include <string>
#include <vector>

#include "kit.cubinet.h"

namespace {

using cubinet::Bundle;
using cubinet::Kernel;
using cubinet::Launch;
using Numbers = std::vector<int>;

void expect(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}
void cuda(cudaError_t error) { expect(error == cudaSuccess, cudaGetErrorString(error)); }

Numbers counting(size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Numbers download(const void* address, size_t count) {
  Numbers numbers(count);
  cuda(cudaDeviceSynchronize());
  cuda(cudaMemcpy(numbers.data(), address, count * sizeof(int), cudaMemcpyDeviceToHost));
  return numbers;
}

void upload(void* address, const Numbers& numbers) {
  cuda(cudaMemcpy(address, numbers.data(), numbers.size() * sizeof(int), cudaMemcpyHostToDevice));
  cuda(cudaDeviceSynchronize());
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

// Each check throws, or returns what it saw.

std::string choice(Rig& rig) {
  const Kernel report = rig.bundle.kernel("report");
  const cubinet_choice& loaded = report.load();
  const cubinet::Prediction prediction = report.predict(rig.gpu);
  expect(prediction.choice == &loaded, loaded.target + (" loaded, yet " + prediction.why));
  return rig.running_target(report);
}

std::string results(Rig& rig) {
  for (cudaStream_t stream : {cudaStream_t{}, cudaStreamPerThread, rig.stream}) {
    rig.multiply_add(rig.bundle, stream);
    cuda(cudaDeviceSynchronize());
  }
  rig.expect_multiply_adds(3);
  return "on the legacy, per-thread and an own stream";
}

std::string ptx_fallback(Rig& rig) {
  const Bundle ptx = Bundle::from_file(rig.ptx_path);
  rig.multiply_add(ptx, rig.stream);
  rig.expect_multiply_adds(1);
  return rig.running_target(ptx.kernel("report"));
}

std::string large_shared_memory(Rig& rig) {
  const size_t bytes = rig.gpu.shared_memory;
  rig.bundle.kernel("reverse").launch(rig.one_thread().block(256).shared_memory(bytes), rig.data,
                                      rig.count);
  Numbers expected = counting(rig.count);
  std::ranges::reverse(expected);
  expect(download(rig.data, rig.count) == expected, "the data came back wrong");
  return std::to_string(bytes) + " bytes";
}

std::string clusters(Rig& rig) {
  const Kernel ranks = rig.bundle.kernel("ranks");
  if (rig.gpu.sm < 90) {
    expect(cubinet_kernel_load(ranks.get(), nullptr, nullptr) == CUBINET_ERROR_DECLARED_GAP,
           "a GPU without clusters was not reported as a declared gap");
    return "none on this GPU, which the loader reports as a declared gap";
  }
  ranks.launch(Launch(rig.stream).grid(8), rig.data);
  expect(download(rig.data, 8) == Numbers{400, 401, 402, 403, 400, 401, 402, 403},
         "the blocks did not run in clusters of four");
  return "of four blocks";
}

std::string variables(Rig& rig) {
  const Kernel other = rig.bundle.kernel("report");
  const void* total = other.variable("total").address;
  expect(download(total, 1)[0] == 41, "a variable lost its initial value");
  upload(other.variable("step").address, {9});
  rig.bundle.kernel("advance").launch(rig.one_thread());
  expect(download(total, 1)[0] == 50, "two kernels and the host do not share variables");
  return "__device__ and __managed__";
}

std::string foreign_stream(Rig& rig) {
  int gpus = 0;
  cuda(cudaGetDeviceCount(&gpus));
  std::async(std::launch::async, [&] { rig.multiply_add(rig.bundle, rig.stream); }).get();
  cuda(cudaSetDevice((rig.device + 1) % gpus));
  rig.multiply_add(rig.bundle, rig.stream);
  cuda(cudaSetDevice(rig.device));
  rig.expect_multiply_adds(2);
  return gpus > 1 ? "with no context current, and with another GPU's" : "with no context current";
}

std::string graph_capture(Rig& rig) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cuda(cudaStreamBeginCapture(rig.stream, cudaStreamCaptureModeGlobal));
  rig.multiply_add(rig.bundle, rig.stream);
  rig.multiply_add(rig.bundle, rig.stream);
  cuda(cudaStreamEndCapture(rig.stream, &graph));
  rig.expect_multiply_adds(0);
  cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 2; ++i) cuda(cudaGraphLaunch(executable, rig.stream));
  rig.expect_multiply_adds(4);
  cuda(cudaGraphExecDestroy(executable));
  cuda(cudaGraphDestroy(graph));
  return "a cold and a warm launch, replayed twice";
}

std::string device_reset(Rig& rig) {
  const Kernel advance = rig.bundle.kernel("advance");
  advance.launch(rig.one_thread());
  cuda(cudaDeviceSynchronize());
  cuda(cudaDeviceReset());
  advance.launch(Launch().grid(1).block(1));
  expect(download(advance.variable("total").address, 1)[0] == 42, "the kernel did not run afresh");
  return "a launch straight after it";
}

template <typename Call>
double nanoseconds_each(const Call& call) {
  constexpr int calls = 200;  // too few to fill the driver's queue
  cuda(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

// A measurement: it fails only if a launch does.
std::string launch_overhead(Rig& rig) {
  using DriverLaunch = int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned, void*, void**, void**);
  const auto driver_launch =
      reinterpret_cast<DriverLaunch>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"));
  const Kernel nothing = rig.bundle.kernel("nothing");
  const cubinet::Handles handles = nothing.handles();
  const auto directly = [&](void* handle) {
    return nanoseconds_each([&] {
      if (driver_launch(handle, 1, 1, 1, 1, 1, 1, 0, rig.stream, nullptr, nullptr) != 0)
        throw std::runtime_error("the driver refused a raw handle");
    });
  };
  double by_function = 1e9;
  double by_kernel = 1e9;
  double ours = 1e9;
  for (int round = 0; round < 20; ++round) {
    by_function = std::min(by_function, directly(handles.function));
    by_kernel = std::min(by_kernel, directly(handles.kernel));
    ours = std::min(ours, nanoseconds_each([&] { nothing.launch(rig.one_thread()); }));
  }
  cuda(cudaDeviceSynchronize());
  const auto whole = [](double time) { return std::to_string(static_cast<int>(time)) + " ns"; };
  return "cubinet " + whole(ours) + "; cuLaunchKernel " + whole(by_kernel) + " with a CUkernel, " +
         whole(by_function) + " with a CUfunction";
}

constexpr struct {
  const char* name;
  std::string (*run)(Rig&);
} checks[] = {{"choice", choice},
              {"results", results},
              {"PTX fallback", ptx_fallback},
              {"large shared memory", large_shared_memory},
              {"clusters", clusters},
              {"variables", variables},
              {"foreign stream", foreign_stream},
              {"graph capture", graph_capture},
              {"device reset", device_reset},
              {"launch overhead", launch_overhead}};

bool passes_all(const cubinet_ranked_gpu& ranked, const char* ptx_path) {
  std::printf("GPU %d: %s, sm_%d, CUDA level %d\n", ranked.device, ranked.gpu->name, ranked.gpu->sm,
              ranked.gpu->cuda);
  bool passed = true;
  for (const auto& [name, run] : checks) {
    try {
      Rig rig(ranked, ptx_path);
      std::printf("  pass  %s: %s\n", name, run(rig).c_str());
    } catch (const std::exception& error) {
      std::printf("  FAIL  %s: %s\n", name, error.what());
      passed = false;
    }
    std::fflush(stdout);
    // Frees the rig's memory and stream, and keeps one failure from causing the next.
    cudaDeviceReset();
  }
  return passed;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    expect(argc == 2, "usage: checks PTX_BUNDLE");
    const Bundle bundle(kit_cubinet);
    bool passed = true;
    for (const cubinet_ranked_gpu* gpu : bundle.ranked_gpus()) passed &= passes_all(*gpu, argv[1]);
    return passed ? 0 : 1;
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 2;
  }
}
