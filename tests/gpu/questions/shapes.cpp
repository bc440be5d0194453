#include "questions/shapes.h"

#include <algorithm>
#include <ranges>

namespace cubinet::kit::ask {
namespace {

CUfunction cluster_kernel(int toolkit, const char* name) {
  const int sm = start();
  if (sm < 90) throw Skipped("this GPU has no clusters");
  if (cuda_level() < toolkit * 1000) throw Skipped("it needs a CUDA 13 driver");
  return function_in(load_module(sample_for("clusters_" + std::to_string(toolkit), sm).bare()),
                     name);
}

Answer threads_of(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned block) {
  Counter counter;
  return outcome([&] {
    counter.launch(function, grid_x, grid_y, block);
    return "runs " + std::to_string(counter.read()) + " threads";
  });
}

}  // namespace

Answer most_shared_memory() {
  CUfunction function = function_in(load_module(cubin_for(start()).bare()));
  const auto is_taken = [&](int bytes) {
    return DRIVER(cuFuncSetAttribute)(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      bytes) == CUDA_SUCCESS;
  };
  const auto sizes = std::views::iota(0, 1 << 24);
  return std::to_string(*std::ranges::partition_point(sizes, is_taken) - 1) + " bytes";
}

// `count_in_fours` declares blocks of 64 threads, in clusters of 2 by 2.
Answer block_size_grid() { return threads_of(cluster_kernel(13, "count_in_fours"), 2, 2, 1); }

Answer block_size_grid_of_cuda_12() {
  return threads_of(cluster_kernel(12, "count_in_fours"), 2, 2, 64);
}

Answer grid_limit_of_clusters() {
  return threads_of(cluster_kernel(13, "count_in_fours"), 1, 32768, 1);
}

Answer partial_cluster() { return threads_of(cluster_kernel(12, "count_in_twos"), 3, 1, 1); }

Answer encode(const TensorMap& map) {
  start();
  void* address = nullptr;
  MUST(cuGetProcAddress, "cuTensorMapEncodeTiled", &address, 12000, 0, nullptr);
  if (!address) throw Skipped("unavailable: the driver has no cuTensorMapEncodeTiled");
  CUdeviceptr data = 0;
  MUST(cuMemAlloc, &data, 1 << 20);
  if (!map.has_context) MUST(cuCtxSetCurrent, nullptr);

  CUtensorMap encoded{};
  const cuuint32_t every_element[] = {1, 1, 1};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): this one call takes a device address as a pointer
  void* first = reinterpret_cast<void*>(data);
  return outcome([&] {
    must(reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(address)(
             &encoded, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 3, first, map.sizes.data(),
             map.strides.data(), map.box.data(), every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
         "cuTensorMapEncodeTiled");
    return "succeeds";
  });
}

}  // namespace cubinet::kit::ask
