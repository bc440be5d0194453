// With gpu/simulated/cuda_runtime.cpp, as much of the CUDA runtime as real PyTorch needs to make
// tensors, copy them and use streams on the simulated driver. None of its own kernels can run.
#include <cuda_runtime_api.h>

#include "simulator.h"

namespace {

cudaError_t as_error(CUresult code) { return static_cast<cudaError_t>(code); }

// The real runtime starts the driver at any first call.
[[gnu::constructor]] void start_driver() { cuInit(0); }

// And it makes the current device's context only when that is needed.
void need_context() {
  CUcontext context = nullptr;
  if (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context == nullptr) cudaSetDevice(0);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's are in its own style
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return as_error(cuDriverGetVersion(version)); }

cudaError_t cudaGetDevice(int* device) {
  need_context();
  return as_error(cuCtxGetDevice(device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  cuDeviceGetName(properties->name, sizeof properties->name, device);
  cuDeviceGetAttribute(&properties->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  cuDeviceGetAttribute(&properties->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return as_error(cuDeviceTotalMem(&properties->totalGlobalMem, device));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return as_error(cuStreamCreate(stream, flags));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return as_error(cuStreamIsCapturing(stream, reinterpret_cast<CUstreamCaptureStatus*>(status)));
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return as_error(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return as_error(cuEventCreate(event, flags));
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return as_error(cuEventRecord(event, stream));
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return as_error(cuEventDestroy(event)); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
