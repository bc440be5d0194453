#include "audit/judge/optional_libraries.h"

#include <algorithm>

#include "audit/read/walk.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr OptionalLibrary optional_libraries[] = {
    {"structured sparsity", "libcusparseLt[.-]* cusparseLt*.dll"},
    {"profiling and debugging",
     "libcupti[.-]* libcheckpoint.so* libnvperf_* cupti64_* */nsight-*/* */compute-sanitizer/*"},
    {"GPUDirect Storage", "libcufile[._-]* gdsio* gds_*"},
    {"NVSHMEM", "libnvshmem_* nvshmem_* libtorch_nvshmem.so"},
    {"NCCL's extensions", "libnccl_ep.so* libnccl_m2n.so* _nccl_ep.*"},
    {"TensorRT",
     "libonnxruntime_providers_tensorrt.so libonnxruntime_providers_nv_tensorrt_rtx.so"},
    {"the driver's own use",
     "libcuda.so.* libcudadebugger.so.* libnvidia-* libnvcuvid.so.* "
     "libnvoptix.so.*"},
    {"kernels that it loads on request", "*/flashinfer_cubin/* */flashinfer/data/*"},
    {"the GPUs that it is built for",
     "*/vllm/_flashmla* */vllm/_flashkda_C.* */vllm/_deepselect_C.* _vllm_fa[23]_C.* "
     "*/sgl_kernel/flash_ops.* */sgl_kernel/flashmla_ops.* */flashinfer_jit_cache/* "
     "*/paddle/libs/libflashattn*",
     true},
};

}  // namespace

const OptionalLibrary* find_optional_library(const FoundFile& file) {
  const std::string path = '/' + file.location.path;
  const auto matches = [&](std::string_view glob) {
    return matches_any(path, {std::string(glob)});
  };
  for (const OptionalLibrary& library : optional_libraries)
    if (std::ranges::any_of(split(library.globs, " "), matches)) return &library;
  return nullptr;
}

}  // namespace cubinet::audit
