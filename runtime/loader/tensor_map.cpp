// The driver judges a tensor, and the rules here only put its "invalid value" into words. So a
// good tensor pays for no checks of ours, and one that only a later driver allows gets through.
#include "loader/tensor_map.h"

#include <algorithm>
#include <iterator>

namespace cubinet::loader {
namespace {

constexpr const char* no_map = "cannot make a tensor map: ";
constexpr int max_rank = CUBINET_MAX_TENSOR_RANK;

// In global memory. Zero for a type that is newer than this library.
uint32_t bits_of(cubinet_element element) {
  static constexpr uint8_t bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};
  return static_cast<uint32_t>(element) < std::size(bits) ? bits[element] : 0;
}

// Zero for no pattern, and for one that is newer than this library.
uint32_t bytes_of(cubinet_swizzle swizzle) {
  static constexpr uint8_t bytes[] = {0, 32, 64, 128, 128, 128, 128};
  return static_cast<uint32_t>(swizzle) < std::size(bytes) ? bytes[swizzle] : 0;
}

bool is_padded(cubinet_element element) {
  return element == CUBINET_ELEMENT_16U4_ALIGN16B || element == CUBINET_ELEMENT_16U6_ALIGN16B;
}

bool is_within(int64_t value, int64_t least, int64_t most) {
  return value >= least && value <= most;
}

// Says "`member` is `value`", with `index` in place of a `#`.
[[noreturn, gnu::noinline]] void refuse_tensor(const char* member, int64_t value, const char* fix,
                                               uint32_t index = 0) {
  std::string name = member;
  std::ranges::replace(name, '#', static_cast<char>('0' + index));
  const auto bits = static_cast<uint64_t>(value);
  fail(CUBINET_ERROR_INVALID_ARGUMENT,
       {no_map, name, value < 0 ? " is -" : " is ", number(value < 0 ? -bits : bits)}, {fix},
       cu::invalid_value);
}

void check_alignment(const cubinet_tiled_tensor& tensor) {
  const bool needs_32 = tensor.interleave == CUBINET_INTERLEAVE_32B || is_padded(tensor.element);
  const int64_t low_bits = needs_32 ? 31 : 15;
  const char* align = needs_32 ? "pad or copy the tensor, to align it and its strides to 32 bytes"
                               : "pad or copy the tensor, to align it and its strides to 16 bytes";
  const auto address = reinterpret_cast<intptr_t>(tensor.address);
  if (address == 0) refuse_tensor("`address`", 0, "give memory on the GPU");
  if ((address & low_bits) != 0)
    refuse_tensor("the misalignment of `address`", address & low_bits, align);
  for (uint32_t i = 0; i + 1 < tensor.rank; ++i) {
    const int64_t stride = tensor.strides[i];
    if (!is_within(stride, 0, (int64_t{1} << 40) - 1))
      refuse_tensor("`strides[#]`", stride, "give 0 to 2^40 - 1 bytes", i);
    if ((stride & low_bits) != 0) refuse_tensor("`strides[#]`", stride, align, i);
  }
}

void check_box(const cubinet_tiled_tensor& tensor, int64_t shared_memory) {
  int64_t bits = bits_of(tensor.element);
  for (uint32_t i = 0; i < tensor.rank; ++i) {
    const int64_t size = tensor.box[i];
    const int64_t step = tensor.element_strides[i];
    if (!is_within(size, 1, 256))
      refuse_tensor("`box[#]`", size, "give 1 to 256 elements, and copy several boxes for more", i);
    if (!is_within(step, 0, 8)) refuse_tensor("`element_strides[#]`", step, "give 1 to 8", i);
    bits *= (size - 1) / std::max<int64_t>(step, 1) + 1;
  }
  if (is_padded(tensor.element) && tensor.box[0] != 128)
    refuse_tensor("`box[#]`", tensor.box[0], "give 128 for this packed type");
  if (bits / 8 > shared_memory)
    refuse_tensor("the box's size in bytes", bits / 8, "make it fit a block's shared memory");
}

void check_layout(const cubinet_tiled_tensor& tensor) {
  if (tensor.interleave == CUBINET_INTERLEAVE_NONE) {
    constexpr const char* row = "`box[#]` in bytes";
    const int64_t row_bits = tensor.box[0] * bits_of(tensor.element);
    const int64_t span = bytes_of(tensor.swizzle);
    if (row_bits % 128 != 0) refuse_tensor(row, row_bits / 8, "make it a multiple of 16 bytes");
    if (span != 0 && row_bits > 8 * span)
      refuse_tensor(row, row_bits / 8, "make it no wider than the swizzle, and copy several boxes");
  } else if (tensor.rank < 3) {
    refuse_tensor("`rank`", tensor.rank, "give 3 to 5 dimensions, or no interleave");
  } else if (tensor.interleave == CUBINET_INTERLEAVE_32B && tensor.swizzle != CUBINET_SWIZZLE_32B) {
    refuse_tensor("the swizzle in bytes", bytes_of(tensor.swizzle),
                  "give 32, as the interleave is 32");
  }
}

void check_elements(const cubinet_tiled_tensor& tensor) {
  const uint32_t bits = bits_of(tensor.element);
  const bool is_packed = bits == 4 || bits == 6;
  if (tensor.fill == CUBINET_FILL_NAN && (tensor.element < CUBINET_ELEMENT_F16 || is_packed))
    refuse_tensor("`element`", tensor.element, "fill with zero, as this type has no NaN");
  if (is_packed && tensor.extents[0] % (is_padded(tensor.element) ? 128 : 2) != 0)
    refuse_tensor("`extents[#]`", tensor.extents[0],
                  "give a multiple of 2 for 16U4_ALIGN8B, and of 128 for other packed types");
  // Last, because only the cuda.h of 13.5 has this limit. Earlier ones allow twice as many.
  for (uint32_t i = 0; i < tensor.rank; ++i)
    if (!is_within(tensor.extents[i], 1, int64_t{1} << 31))
      refuse_tensor("`extents[#]`", tensor.extents[i], "give 1 to 2^31 elements", i);
}

[[noreturn, gnu::cold]] void explain_refusal(const cubinet_tiled_tensor& tensor,
                                             const LocalGpu& gpu) {
  check_alignment(tensor);
  check_box(tensor, gpu.device.shared_memory);
  check_layout(tensor);
  check_elements(tensor);
  fail(CUBINET_ERROR_INVALID_ARGUMENT, {no_map, "the driver refuses it for ", gpu.label},
       {"see in cuda.h whether this GPU and driver have its element type, swizzle and other "
        "settings, and allow them together"},
       cu::invalid_value);
}

// On Blackwell, the driver marks some tensors as spanning 128 KiB or more when they do not, and a
// copy may then fault. The release notes of driver 595.71.05 say to clear that mark, bit 85. It
// is right to be clear for any small tensor, so we need not know which drivers are fixed. Other
// generations may use the bit for something else.
void mend_if_small(cubinet_tensor_map& map, const cubinet_tiled_tensor& tensor) {
  static constexpr int64_t large = int64_t{128} * 1024;
  int64_t span = std::min(tensor.extents[0], 8 * large) * bits_of(tensor.element) / 8;
  for (uint32_t i = 1; i < tensor.rank; ++i)
    span += std::min(tensor.extents[i] - 1, large) * std::min(tensor.strides[i - 1], large);
  if (span < large) map.opaque[1] &= ~(uint64_t{1} << 21);
}

// A value that does not fit stays wrong, and does not wrap around to one that the driver takes.
uint32_t saturate(int64_t value) { return std::min<uint64_t>(value, UINT32_MAX); }

}  // namespace

void encode_tensor_map(Machine& machine, cu::Stream stream, const cubinet_tiled_tensor& tensor,
                       cubinet_tensor_map& map) {
  const DriverApi& driver = machine.driver();
  const LocalGpu& gpu = machine.gpus()[machine.device_of(stream)];
  if (gpu.device.sm < 90)
    fail(CUBINET_ERROR_NOT_SUPPORTED, {no_map, gpu.label, " is older than sm_90"},
         {"use a stream of a newer GPU, or a kernel that takes pointers"});
  if (!driver.cuTensorMapEncodeTiled)
    fail(CUBINET_ERROR_NOT_SUPPORTED, {no_map, "`", driver.path, "` lacks cuTensorMapEncodeTiled"},
         {"use NVIDIA's own driver, or a kernel that takes pointers"});
  // The driver would read past the end of the lists.
  if (!is_within(tensor.rank, 1, max_rank))
    refuse_tensor("`rank`", tensor.rank, "give 1 to 5 dimensions");

  uint32_t box[max_rank];
  uint32_t steps[max_rank];
  for (int i = 0; i < max_rank; ++i) {
    box[i] = saturate(tensor.box[i]);
    steps[i] = std::max(saturate(tensor.element_strides[i]), 1U);
  }
  // The call takes no stream, and fails without a current context.
  const ContextScope scope(driver, machine.context_of(stream));
  const cu::Result result = driver.cuTensorMapEncodeTiled(
      &map, tensor.element, tensor.rank, tensor.address, tensor.extents, tensor.strides, box, steps,
      tensor.interleave, tensor.swizzle, tensor.l2_promotion, tensor.fill);
  if (result == cu::invalid_value) explain_refusal(tensor, gpu);
  driver.check(result, {no_map, "the driver failed on ", gpu.label});
  const bool is_blackwell = is_within(gpu.device.sm, 100, 129);
  if (is_blackwell) mend_if_small(map, tensor);
}

}  // namespace cubinet::loader
