#include "loader/tensor_map.h"

#include <algorithm>

namespace cubinet::loader {
namespace {

// A value that does not fit stays wrong, and does not wrap around to one that the driver takes.
uint32_t saturate(int64_t value) { return std::min<uint64_t>(value, UINT32_MAX); }

}  // namespace

void encode_tensor_map(Machine& machine, cu::Stream stream, const cubinet_tiled_tensor& tensor,
                       cubinet_tensor_map& map) {
  const DriverApi& driver = machine.driver();
  const LocalGpu& gpu = machine.gpus()[machine.device_of(stream)];
  if (tensor.rank < 1 || tensor.rank > CUBINET_MAX_TENSOR_RANK)
    fail(CUBINET_ERROR_INVALID_ARGUMENT, {"`rank` is ", number(tensor.rank)}, {"give 1 to 5"});

  uint32_t box[CUBINET_MAX_TENSOR_RANK];
  uint32_t steps[CUBINET_MAX_TENSOR_RANK];
  for (int i = 0; i < CUBINET_MAX_TENSOR_RANK; ++i) {
    box[i] = saturate(tensor.box[i]);
    steps[i] = std::max(saturate(tensor.element_strides[i]), 1U);
  }
  const ContextScope scope(driver, machine.context_of(stream));
  cu::Result result = cu::not_supported;
  if (driver.cuTensorMapEncodeTiled)
    result = driver.cuTensorMapEncodeTiled(
        &map, tensor.element, tensor.rank, tensor.address, tensor.extents, tensor.strides, box,
        steps, tensor.interleave, tensor.swizzle, tensor.l2_promotion, tensor.fill);
  driver.check(result, {"cannot make a tensor map for ", gpu.label});
}

}  // namespace cubinet::loader
