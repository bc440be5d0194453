// Checks launches on a stream whose context is not current, which a CUDA 12 driver may refuse, and
// reports what the driver itself does. Exits as `checks` does.
//
// It calls only the driver, so that a kit built with CUDA 13 can check a CUDA 12 driver too.
#include <cstdio>
#include <cubinet/cubinet.hpp>
#include <stdexcept>
#include <string>

#include "driver_calls.h"
#include "kit_cuda_12.cubinet.h"

namespace {

using cubinet::kit::primary_context;

// Launches twice at once and twice through a graph, while `other` is current.
std::string launch_beside(int device, CUcontext other) {
  const cubinet::Bundle bundle(kit_cuda_12_cubinet);
  const cubinet::Kernel count = bundle.kernel("count_threads");
  CUcontext own = primary_context(device);
  CUstream stream = nullptr;
  CUdeviceptr counter = 0;
  MUST(cuCtxSetCurrent, own);
  MUST(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
  MUST(cuMemAlloc, &counter, sizeof(int));
  MUST(cuMemsetD32, counter, 0, 1);

  const auto launch_twice = [&] {
    MUST(cuCtxSetCurrent, other);
    for (int i = 0; i < 2; ++i) count.launch(cubinet::Launch(stream).grid(1).block(1), counter);
    CUcontext current = nullptr;
    MUST(cuCtxGetCurrent, &current);
    if (current != other) throw std::runtime_error("the launch changed the current context");
    MUST(cuCtxSetCurrent, own);
  };
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  launch_twice();
  MUST(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  launch_twice();
  MUST(cuStreamEndCapture, stream, &graph);
  MUST(cuGraphInstantiateWithFlags, &executable, graph, 0);
  MUST(cuGraphLaunch, executable, stream);
  MUST(cuStreamSynchronize, stream);
  MUST(cuGraphExecDestroy, executable);
  MUST(cuGraphDestroy, graph);
  int launches = 0;
  MUST(cuMemcpyDtoH, &launches, counter, sizeof launches);
  if (launches != 4) throw std::runtime_error(std::to_string(launches) + " of 4 launches ran");

  const cubinet::Handles handles = count.handles(stream);
  auto* raw = handles.kernel ? reinterpret_cast<CUfunction>(handles.kernel) : handles.function;
  void* arguments[] = {&counter};
  MUST(cuCtxSetCurrent, other);
  const CUresult result = DRIVER(cuLaunchKernel)(raw, 1, 1, 1, 1, 1, 1, 0, stream, arguments, {});
  MUST(cuCtxSetCurrent, own);
  MUST(cuStreamSynchronize, stream);
  return "captured too; the driver itself " +
         (result == CUDA_SUCCESS ? "takes such a launch"
                                 : "refuses such a launch with error " + std::to_string(result));
}

bool passes(const char* name, int device, CUcontext other) {
  try {
    std::printf("  pass  %s: %s\n", name, launch_beside(device, other).c_str());
    return true;
  } catch (const std::exception& error) {
    std::printf("  FAIL  %s: %s\n", name, error.what());
    return false;
  }
}

}  // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    const cubinet::Bundle bundle(kit_cuda_12_cubinet);
    const auto gpus = bundle.ranked_gpus();
    const int count = static_cast<int>(gpus.size());
    bool passed = true;
    for (const cubinet_ranked_gpu* ranked : gpus) {
      const int device = ranked->device;
      std::printf("GPU %d: %s, CUDA level %d\n", device, ranked->gpu->name, ranked->gpu->cuda);
      passed &= passes("no context current", device, nullptr);
      const char* name = "another GPU's context current";
      if (count == 1)
        std::printf("  skip  %s: it needs two GPUs\n", name);
      else
        passed &= passes(name, device, primary_context((device + 1) % count));
    }
    return passed ? 0 : 1;
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 2;
  }
}
