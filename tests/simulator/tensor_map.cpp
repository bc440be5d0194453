// cuTensorMapEncodeTiled, with the rules of cuda.h.
//
// One is left out. cuda.h shows each stride as covering the dimension before it, but CUTLASS and
// FlashAttention-3 pass strides in any order, and zero for a dimension that repeats.
#include "tensor_map.h"

#include <bit>
#include <cstring>
#include <utility>

#include "driver.h"
#include "rules.h"

namespace cubinet::sim {
namespace {

// By number, since the cuda.h of an older toolkit does not name them.
constexpr unsigned packed_u4 = 13;
constexpr unsigned padded_u4 = 14;
constexpr unsigned padded_u6 = 15;
constexpr unsigned swizzle_atom_32 = 4;
constexpr unsigned swizzle_atom_64 = 6;

constexpr std::array<std::uint16_t, 16> element_bits{8,  16, 32, 32, 64, 64, 16, 32,
                                                     64, 16, 32, 32, 32, 4,  4,  6};
constexpr std::array<std::uint16_t, 3> interleave_sizes{0, 16, 32};
constexpr std::array<std::uint16_t, 7> swizzle_sizes{0, 32, 64, 128, 128, 128, 128};
constexpr std::array<std::uint16_t, 4> l2_promotion_sizes{0, 64, 128, 256};

// The caller may have passed a value that the enum cannot hold, so it is not read as one.
template <typename Enum>
unsigned one_of(std::size_t count, const Enum& given) {
  const auto value = std::bit_cast<unsigned>(given);
  require(value < count);
  return value;
}

std::uint64_t from_one_to(std::uint64_t most, std::uint64_t value) {
  require(value >= 1 && value <= most);
  return value;
}

bool is_padded(const TensorMap& map) {
  return map.element == padded_u4 || map.element == padded_u6;
}

void check_alignment(const TensorMap& map) {
  const unsigned alignment = map.interleave_bytes == 32 || is_padded(map) ? 32 : 16;
  require(reinterpret_cast<std::uintptr_t>(map.address) % alignment == 0);
  for (const std::uint64_t stride : map.strides)
    require(stride % alignment == 0 && stride < std::uint64_t{1} << 40);
}

void check_layout(const TensorMap& map) {
  if (map.interleave_bytes == 0) {
    const unsigned row_bits = map.box[0] * element_bits[map.element];
    require(row_bits % 128 == 0);
    require(map.swizzle_bytes == 0 || row_bits <= 8U * map.swizzle_bytes);
  } else {
    require(map.rank >= 3);
    require(map.interleave_bytes != 32 || map.swizzle_bytes == 32);
  }
}

void check_element(const TensorMap& map, int sm) {
  const bool is_packed = map.element >= packed_u4;
  const bool is_float = map.element >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16 && !is_packed;
  require(is_float || !map.fills_with_nan);
  require(sm >= 100 || (!is_packed && map.swizzle < swizzle_atom_32));
  if (map.element == packed_u4) require(map.extents[0] % 2 == 0);
  if (!is_padded(map)) return;
  require(map.extents[0] % 128 == 0 && map.box[0] == 128);
  require(map.element != padded_u6 || map.interleave_bytes == 0);
  require(map.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || map.swizzle == CU_TENSOR_MAP_SWIZZLE_128B ||
          map.swizzle == swizzle_atom_32 ||
          (map.swizzle == swizzle_atom_64 && map.element == padded_u6));
}

// Not in cuda.h, but NVIDIA's cuda::make_tma_descriptor has this rule.
void check_box_fits(const TensorMap& map, int sm) {
  std::uint64_t bits = element_bits[map.element];
  for (unsigned i = 0; i < map.rank; ++i) bits *= (map.box[i] - 1) / map.element_strides[i] + 1;
  require(std::cmp_less_equal(bits / 8, opt_in_shared_memory(sm)));
}

}  // namespace

extern "C" CUresult cuTensorMapEncodeTiled(
    CUtensorMap* out, CUtensorMapDataType element, cuuint32_t rank, void* address,
    const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
    const cuuint32_t* element_strides, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill) {
  return query(__func__, [&] {
    const int sm = device_at(current_context().device).gpu.sm;
    require(sm >= 90, CUDA_ERROR_NOT_SUPPORTED);
    require(out != nullptr && reinterpret_cast<std::uintptr_t>(out) % 64 == 0);
    require(address && extents && box && element_strides && (strides || rank == 1));

    TensorMap map{.magic = TensorMap::valid, .flags = TensorMap::large, .address = address};
    map.rank = from_one_to(5, rank);
    map.element = one_of(element_bits.size(), element);
    map.element_bytes = element_bits[map.element] / 8;
    map.swizzle = one_of(swizzle_sizes.size(), swizzle);
    map.swizzle_bytes = swizzle_sizes[map.swizzle];
    map.interleave_bytes = interleave_sizes[one_of(interleave_sizes.size(), interleave)];
    map.l2_promotion_bytes = l2_promotion_sizes[one_of(l2_promotion_sizes.size(), l2_promotion)];
    map.fills_with_nan = one_of(2, fill) != 0;
    // The cuda.h of 13.2 allows 2^32, and that of 13.5 half as many.
    const std::uint64_t longest = std::uint64_t{1} << (driver().machine.cuda <= 13020 ? 32 : 31);
    for (unsigned i = 0; i < rank; ++i) {
      map.extents[i] = from_one_to(longest, extents[i]);
      map.box[i] = from_one_to(256, box[i]);
      map.element_strides[i] = from_one_to(8, element_strides[i]);
      if (i > 0) map.strides[i - 1] = strides[i - 1];
    }
    check_alignment(map);
    check_layout(map);
    check_box_fits(map, sm);
    check_element(map, sm);

    std::memset(static_cast<void*>(out), 0, sizeof(CUtensorMap));
    std::memcpy(static_cast<void*>(out), &map, sizeof map);
  });
}

}  // namespace cubinet::sim
