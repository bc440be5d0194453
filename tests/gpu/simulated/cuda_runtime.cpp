// The few calls of the CUDA runtime that the kit and the examples make, on the simulated
// driver. The real runtime cannot start there: it needs the driver's private tables.
#include <cuda_runtime_api.h>

#include "simulator.h"

namespace {

thread_local int current_device = 0;

cudaError_t result(CUresult code) { return static_cast<cudaError_t>(code); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's are in its own style
const char* cudaGetErrorString(cudaError_t error) {
  const char* text = "unknown error";
  cuGetErrorName(static_cast<CUresult>(error), &text);
  return text;
}

cudaError_t cudaSetDevice(int device) {
  CUcontext context = nullptr;
  current_device = device;
  const CUresult code = cuDevicePrimaryCtxRetain(&context, device);
  return result(code == CUDA_SUCCESS ? cuCtxSetCurrent(context) : code);
}

cudaError_t cudaGetDeviceCount(int* count) { return result(cuDeviceGetCount(count)); }
cudaError_t cudaDeviceReset() { return result(cuDevicePrimaryCtxReset(current_device)); }
cudaError_t cudaDeviceSynchronize() { return result(cuCtxSynchronize()); }

cudaError_t cudaMalloc(void** address, size_t size) {
  return result(cuMemAlloc(reinterpret_cast<CUdeviceptr*>(address), size));
}
cudaError_t cudaFree(void* address) {
  return result(cuMemFree(reinterpret_cast<CUdeviceptr>(address)));
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return result(kind == cudaMemcpyHostToDevice
                    ? cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(to), from, size)
                    : cuMemcpyDtoH(to, reinterpret_cast<CUdeviceptr>(from), size));
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return result(kind == cudaMemcpyHostToDevice
                    ? cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(to), from, size, stream)
                    : cuMemcpyDtoHAsync(to, reinterpret_cast<CUdeviceptr>(from), size, stream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return result(cuStreamCreate(stream, flags));
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return result(cuStreamDestroy(stream)); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return result(cuStreamSynchronize(stream));
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return result(cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return result(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return result(cuGraphInstantiateWithFlags(executable, graph, flags));
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return result(cuGraphLaunch(executable, stream));
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return result(cuGraphExecDestroy(executable));
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return result(cuGraphDestroy(graph)); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
