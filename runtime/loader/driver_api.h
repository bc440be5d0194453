// The part of the CUDA driver API that the loader uses, declared here so that the
// runtime builds without a toolkit and starts without a driver.
//
// Every entry point is asked for as CUDA 12.0 defined it, because the version
// passed to cuGetProcAddress selects the signature.
#pragma once

#include <cubinet/cubinet.h>

#include <string>

#include "core/target.h"
#include "loader/failure.h"

struct CUctx_st;
struct CUmod_st;

namespace cubinet::loader {

namespace cu {

using Context = CUctx_st*;
using Function = CUfunc_st*;
using Kernel = CUkern_st*;
using Library = CUlib_st*;
using Module = CUmod_st*;
using Stream = CUstream_st*;

enum Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  stub_library = 34,
  no_device = 100,
  invalid_image = 200,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  invalid_ptx = 218,
  jit_compiler_not_found = 221,
  unsupported_ptx_version = 222,
  jit_compilation_disabled = 223,
  unsupported_device_side_sync = 225,
  invalid_source = 300,
  symbol_not_resolved = 302,
  not_found = 500,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  context_is_destroyed = 709,
  device_assert = 710,
  hardware_stack_error = 714,
  launch_failed = 719,
  not_supported = 801,
  system_not_ready = 802,
  system_driver_mismatch = 803,
  compat_not_supported_on_device = 804,
  invalid_cluster_size = 912,
};

enum class DeviceAttribute {
  multiprocessors = 16,
  major = 75,
  minor = 76,
  opt_in_shared_memory = 97
};
enum class KernelAttribute {
  static_shared_memory = 1,
  max_dynamic_shared_memory = 8,
  cluster_size_must_be_set = 10,
  non_portable_cluster_size = 14
};
enum class JitOption { error_log = 5, error_log_size = 6 };
enum class LoadingMode { eager = 1, lazy = 2 };
enum class CaptureMode { relaxed = 2 };

struct LaunchAttribute {
  static constexpr int cluster_id = 4;

  int id;
  alignas(8) uint32_t value[16];
};

struct LaunchConfig {
  cubinet_dim3 grid;
  cubinet_dim3 block;
  unsigned shared_memory;
  Stream stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

// Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
inline bool is_default(Stream stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

}  // namespace cu

// clang-format off
#define CUBINET_DRIVER_ENTRY_POINTS(X)                                                           \
  X(cuInit, unsigned)                                                                            \
  X(cuGetErrorName, cu::Result, const char**)                                                    \
  X(cuDeviceGetCount, int*)                                                                      \
  X(cuDeviceGetName, char*, int, int)                                                            \
  X(cuDeviceGetAttribute, int*, cu::DeviceAttribute, int)                                        \
  X(cuDevicePrimaryCtxGetState, int, unsigned*, int*)                                            \
  X(cuDevicePrimaryCtxRetain, cu::Context*, int)                                                 \
  X(cuDevicePrimaryCtxRelease, int)                                                              \
  X(cuCtxGetCurrent, cu::Context*)                                                               \
  X(cuCtxSetCurrent, cu::Context)                                                                \
  X(cuCtxPushCurrent, cu::Context)                                                               \
  X(cuCtxPopCurrent, cu::Context*)                                                               \
  X(cuCtxGetDevice, int*)                                                                        \
  X(cuCtxGetId, cu::Context, uint64_t*)                                                          \
  X(cuStreamGetCtx, cu::Stream, cu::Context*)                                                    \
  X(cuThreadExchangeStreamCaptureMode, cu::CaptureMode*)                                         \
  X(cuLibraryLoadData, cu::Library*, const void*, cu::JitOption*, void**, unsigned, int*,        \
    void**, unsigned)                                                                            \
  X(cuLibraryUnload, cu::Library)                                                                \
  X(cuLibraryGetKernel, cu::Kernel*, cu::Library, const char*)                                   \
  X(cuLibraryGetGlobal, void**, size_t*, cu::Library, const char*)                               \
  X(cuLibraryGetManaged, void**, size_t*, cu::Library, const char*)                              \
  X(cuKernelGetFunction, cu::Function*, cu::Kernel)                                              \
  X(cuKernelGetAttribute, int*, cu::KernelAttribute, cu::Kernel, int)                            \
  X(cuKernelSetAttribute, cu::KernelAttribute, int, cu::Kernel, int)                             \
  X(cuModuleGetLoadingMode, cu::LoadingMode*)                                                    \
  X(cuModuleLoadDataEx, cu::Module*, const void*, unsigned, cu::JitOption*, void**)              \
  X(cuModuleUnload, cu::Module)                                                                  \
  X(cuModuleGetFunction, cu::Function*, cu::Module, const char*)                                 \
  X(cuModuleGetGlobal, void**, size_t*, cu::Module, const char*)                                 \
  X(cuFuncGetAttribute, int*, cu::KernelAttribute, cu::Function)                                 \
  X(cuFuncSetAttribute, cu::Function, cu::KernelAttribute, int)                                  \
  X(cuLaunchKernel, cu::Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
    unsigned, cu::Stream, const void* const*, void**)                                            \
  X(cuLaunchKernelEx, const cu::LaunchConfig*, cu::Function, const void* const*, void**)
// clang-format on

// The first with the library API.
inline constexpr Version oldest_cuda{12, 0};
Failure too_old(std::string_view driver);

struct EntryPoints {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define CUBINET_DECLARE(name, ...) cu::Result (*name)(__VA_ARGS__) = nullptr;
  CUBINET_DRIVER_ENTRY_POINTS(CUBINET_DECLARE)
#undef CUBINET_DECLARE
};

struct DriverApi : EntryPoints {
  // Opens and starts the driver, or throws the reason why this machine has no usable one.
  DriverApi();

  // "CUDA_ERROR_NO_DEVICE (100)".
  std::string describe(cu::Result result) const;
  // For an error that says nothing about any image. `problem` is what could not be done.
  Failure failure(cu::Result result, Words problem) const;
  void check(cu::Result result, Words problem) const;

  // Null if the driver lacks it, as a stand-in for NVIDIA's may. Only tensor maps need it.
  cu::Result (*cuTensorMapEncodeTiled)(cubinet_tensor_map*, cubinet_element, uint32_t, const void*,
                                       const int64_t*, const int64_t*, const uint32_t*,
                                       const uint32_t*, cubinet_interleave, cubinet_swizzle,
                                       cubinet_l2_promotion, cubinet_fill) = nullptr;

  int cuda = 0;  // 12040
  int gpu_count = 0;
  std::string path;  // of the library that answered
};

}  // namespace cubinet::loader
