// Puts the kit's program on the emulator, with the host's clock behind CUDA's events.
#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdlib>

#include "emulated_gpu.h"

// NOLINTNEXTLINE(readability-identifier-naming): CUDA's name
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

namespace {

// Without the emulator every result is wrong, which a test needs to see the kit notice.
[[gnu::constructor]] void install() {
  if (std::getenv("KIT_WITHOUT_EMULATOR")) return;
  static cubinet::test::EmulatedGpu gpu;
}

}  // namespace

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  event->time = std::chrono::steady_clock::now();
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return cudaSuccess; }

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  *ms = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return cudaSuccess;
}
