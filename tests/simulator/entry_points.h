// The one list of entry points. Each is defined under its exported name beside the state it
// touches; this table gives cuGetProcAddress, call counts and version checks their facts.
#pragma once

#include <array>
#include <string_view>

#include "simulator.h"

// cuda.h maps these names to their newest signatures, but a driver keeps the older ones too.
#undef cuDeviceGetUuid
#undef cuGetProcAddress
extern "C" {
// NOLINTBEGIN(readability-redundant-declaration): which ones cuda.h declares varies by toolkit
CUresult cuCtxCreate_v2(CUcontext* out, unsigned flags, CUdevice device);
CUresult cuCtxCreate_v3(CUcontext* out, CUexecAffinityParam* affinity, int count, unsigned flags,
                        CUdevice device);
CUresult cuCtxGetDevice_v2(CUdevice* out, CUcontext handle);
CUresult cuCtxSynchronize_v2(CUcontext handle);
CUresult cuDeviceGetUuid(CUuuid* out, CUdevice device);
CUresult cuGetProcAddress(const char* name, void** out, int version, cuuint64_t flags);
// NOLINTEND(readability-redundant-declaration)
}

// X(symbol, the CUDA level that brought it, trait). Versions of one call go oldest first.
#define CUBINET_SIM_ENTRY_POINTS(X)                  \
  X(cuGetProcAddress, 11030, before_init)            \
  X(cuGetProcAddress_v2, 12000, before_init)         \
  X(cuInit, 2000, before_init)                       \
  X(cuDriverGetVersion, 2020, before_init)           \
  X(cuGetErrorName, 6000, before_init)               \
  X(cuGetErrorString, 6000, before_init)             \
  X(cuDeviceGet, 2000, plain)                        \
  X(cuDeviceGetCount, 2000, plain)                   \
  X(cuDeviceGetName, 2000, plain)                    \
  X(cuDeviceGetUuid, 9020, plain)                    \
  X(cuDeviceGetUuid_v2, 11040, plain)                \
  X(cuDeviceGetAttribute, 2000, plain)               \
  X(cuDeviceTotalMem_v2, 3020, plain)                \
  X(cuDevicePrimaryCtxRetain, 7000, plain)           \
  X(cuDevicePrimaryCtxRelease_v2, 11000, plain)      \
  X(cuDevicePrimaryCtxReset_v2, 11000, plain)        \
  X(cuDevicePrimaryCtxGetState, 7000, plain)         \
  X(cuCtxCreate_v2, 3020, plain)                     \
  X(cuCtxCreate_v3, 11040, plain)                    \
  X(cuCtxCreate_v4, 12050, plain)                    \
  X(cuCtxDestroy_v2, 4000, plain)                    \
  X(cuCtxPushCurrent_v2, 4000, plain)                \
  X(cuCtxPopCurrent_v2, 4000, plain)                 \
  X(cuCtxSetCurrent, 4000, plain)                    \
  X(cuCtxGetCurrent, 4000, plain)                    \
  X(cuCtxGetDevice, 2000, plain)                     \
  X(cuCtxGetDevice_v2, 13000, plain)                 \
  X(cuCtxGetId, 12000, plain)                        \
  X(cuCtxSynchronize, 2000, plain)                   \
  X(cuCtxSynchronize_v2, 13000, plain)               \
  X(cuStreamCreate, 2000, plain)                     \
  X(cuStreamDestroy_v2, 4000, plain)                 \
  X(cuStreamSynchronize, 2000, per_thread)           \
  X(cuStreamGetCtx, 9020, per_thread)                \
  X(cuStreamGetCtx_v2, 12050, per_thread)            \
  X(cuStreamGetDevice, 12080, per_thread)            \
  X(cuStreamBeginCapture_v2, 10010, per_thread)      \
  X(cuStreamEndCapture, 10000, per_thread)           \
  X(cuStreamIsCapturing, 10000, per_thread)          \
  X(cuThreadExchangeStreamCaptureMode, 10010, plain) \
  X(cuEventCreate, 2000, plain)                      \
  X(cuEventDestroy_v2, 4000, plain)                  \
  X(cuEventRecord, 2000, plain)                      \
  X(cuEventQuery, 2000, plain)                       \
  X(cuStreamWaitEvent, 3020, plain)                  \
  X(cuGraphInstantiateWithFlags, 11040, plain)       \
  X(cuGraphLaunch, 10000, per_thread)                \
  X(cuGraphDestroy, 10000, plain)                    \
  X(cuGraphExecDestroy, 10000, plain)                \
  X(cuMemAlloc_v2, 3020, plain)                      \
  X(cuMemAllocManaged, 6000, plain)                  \
  X(cuMemFree_v2, 3020, plain)                       \
  X(cuMemGetInfo_v2, 3020, plain)                    \
  X(cuMemcpyHtoD_v2, 3020, plain)                    \
  X(cuMemcpyDtoH_v2, 3020, plain)                    \
  X(cuMemcpyDtoD_v2, 3020, plain)                    \
  X(cuMemcpyHtoDAsync_v2, 3020, per_thread)          \
  X(cuMemcpyDtoHAsync_v2, 3020, per_thread)          \
  X(cuMemsetD8_v2, 3020, plain)                      \
  X(cuMemsetD32_v2, 3020, plain)                     \
  X(cuPointerGetAttributes, 7000, plain)             \
  X(cuTensorMapEncodeTiled, 12000, plain)            \
  X(cuLibraryLoadData, 12000, plain)                 \
  X(cuLibraryUnload, 12000, plain)                   \
  X(cuLibraryGetKernel, 12000, plain)                \
  X(cuLibraryGetKernelCount, 12040, plain)           \
  X(cuLibraryEnumerateKernels, 12040, plain)         \
  X(cuLibraryGetModule, 12000, plain)                \
  X(cuLibraryGetGlobal, 12000, plain)                \
  X(cuLibraryGetManaged, 12000, plain)               \
  X(cuModuleLoadData, 2000, plain)                   \
  X(cuModuleLoadDataEx, 2010, plain)                 \
  X(cuModuleLoadFatBinary, 2000, plain)              \
  X(cuModuleUnload, 2000, plain)                     \
  X(cuModuleGetFunction, 2000, plain)                \
  X(cuModuleGetGlobal_v2, 3020, plain)               \
  X(cuModuleGetLoadingMode, 11070, plain)            \
  X(cuKernelGetFunction, 12000, plain)               \
  X(cuKernelGetName, 12030, plain)                   \
  X(cuKernelGetParamInfo, 12040, plain)              \
  X(cuKernelGetAttribute, 12000, plain)              \
  X(cuKernelSetAttribute, 12000, plain)              \
  X(cuFuncGetName, 12030, plain)                     \
  X(cuFuncGetParamInfo, 12040, plain)                \
  X(cuFuncGetAttribute, 2020, plain)                 \
  X(cuFuncSetAttribute, 9000, plain)                 \
  X(cuLaunchKernel, 4000, per_thread)                \
  X(cuLaunchKernelEx, 11060, per_thread)

namespace cubinet::sim {

struct EntryPoint {
  enum Trait {
    plain,
    before_init,  // works without cuInit
    per_thread,   // cuGetProcAddress has a form whose null stream is the per-thread one
  };

  std::string_view symbol;
  int since;
  Trait trait;

  /// The name that cuGetProcAddress takes.
  constexpr std::string_view name() const { return symbol.substr(0, symbol.find('_')); }
};

#define CUBINET_SIM_ROW(symbol, since, trait) EntryPoint{#symbol, since, EntryPoint::trait},
inline constexpr std::array entry_points{CUBINET_SIM_ENTRY_POINTS(CUBINET_SIM_ROW)};
#undef CUBINET_SIM_ROW

/// An entry point's place in the table, found from its `__func__` at compile time.
struct Row {
  consteval Row(const char* symbol) {
    while (entry_points.at(index).symbol != symbol) ++index;
  }
  std::size_t index = 0;
};

}  // namespace cubinet::sim
