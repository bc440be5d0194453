// cuTensorMapEncodeTiled, with the rules of cuda.h.
//
// One is left out. cuda.h shows each stride as covering the dimension before it, but CUTLASS and
// FlashAttention-3 pass strides in any order, and zero for a dimension that repeats.
#include "tensor_map.h"

#include <cstring>

#include "driver.h"

namespace cubinet::sim {
namespace {

// By number, since the cuda.h of an older toolkit does not name them.
constexpr unsigned packed_u4 = 13;
constexpr unsigned padded_u4 = 14;
constexpr unsigned padded_u6 = 15;
constexpr unsigned swizzle_atom_32 = 4;
constexpr unsigned swizzle_atom_64 = 6;

struct ElementType {
  unsigned bits;  // in global memory
  bool is_float = false;
};

constexpr std::array<ElementType, 16> element_types{{
    {8},
    {16},
    {32},
    {32},
    {64},
    {64},  // integers
    {16, true},
    {32, true},
    {64, true},
    {16, true},
    {32, true},
    {32, true},
    {32, true},  // floats
    {4},
    {4},
    {6},  // packed
}};
constexpr std::array<std::uint16_t, 3> interleave_sizes{0, 16, 32};
constexpr std::array<std::uint16_t, 7> swizzle_sizes{0, 32, 64, 128, 128, 128, 128};
constexpr std::array<std::uint16_t, 4> l2_promotion_sizes{0, 64, 128, 256};

template <typename Table>
auto row_of(const Table& table, unsigned value) {
  require(value < table.size());
  return table[value];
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

void check_layout(const TensorMap& map, unsigned element_bits) {
  if (map.interleave_bytes == 0) {
    const unsigned row_bits = map.box[0] * element_bits;
    require(row_bits % 128 == 0);
    require(map.swizzle_bytes == 0 || row_bits <= 8U * map.swizzle_bytes);
  } else {
    require(map.rank >= 3);
    require(map.interleave_bytes != 32 || map.swizzle_bytes == 32);
  }
}

void check_packing(const TensorMap& map) {
  if (map.element == packed_u4) require(map.extents[0] % 2 == 0);
  if (!is_padded(map)) return;
  require(map.extents[0] % 128 == 0 && map.box[0] == 128);
  require(map.element != padded_u6 || map.interleave_bytes == 0);
  require(map.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || map.swizzle == CU_TENSOR_MAP_SWIZZLE_128B ||
          map.swizzle == swizzle_atom_32 ||
          (map.swizzle == swizzle_atom_64 && map.element == padded_u6));
}

bool spans_128_kib(const TensorMap& map, unsigned element_bits) {
  double bytes = static_cast<double>(map.extents[0]) * element_bits / 8;  // may pass 2^64
  for (int i = 1; i < map.rank; ++i)
    bytes += static_cast<double>(map.extents[i] - 1) * static_cast<double>(map.strides[i - 1]);
  return bytes >= 128 * 1024;
}

}  // namespace

extern "C" CUresult cuTensorMapEncodeTiled(
    CUtensorMap* out, CUtensorMapDataType element, cuuint32_t rank, void* address,
    const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
    const cuuint32_t* element_strides, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill) {
  return query(__func__, [&] {
    const int sm = device_at(current_context().device).gpu.sm;
    const int cuda = driver().machine.cuda;
    require(sm >= 90, CUDA_ERROR_NOT_SUPPORTED);
    require(out != nullptr && reinterpret_cast<std::uintptr_t>(out) % 64 == 0);
    require(address && extents && box && element_strides && (strides || rank == 1));
    const ElementType type = row_of(element_types, element);
    const bool needs_blackwell = element >= packed_u4 || swizzle >= swizzle_atom_32;
    require(!needs_blackwell || sm >= 100);
    require(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE ||
            (fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA && type.is_float));

    TensorMap map{};
    map.magic = TensorMap::valid;
    map.rank = from_one_to(5, rank);
    map.address = address;
    map.element = element;
    map.element_bytes = type.bits / 8;
    map.swizzle = swizzle;
    map.swizzle_bytes = row_of(swizzle_sizes, swizzle);
    map.interleave_bytes = row_of(interleave_sizes, interleave);
    map.l2_promotion_bytes = row_of(l2_promotion_sizes, l2_promotion);
    map.fills_with_nan = fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    // The cuda.h of 13.2 allows 2^32, and that of 13.5 half as many.
    const std::uint64_t longest = std::uint64_t{1} << (cuda <= 13020 ? 32 : 31);
    for (unsigned i = 0; i < rank; ++i) {
      map.extents[i] = from_one_to(longest, extents[i]);
      map.box[i] = from_one_to(256, box[i]);
      map.element_strides[i] = from_one_to(8, element_strides[i]);
      if (i > 0) map.strides[i - 1] = strides[i - 1];
    }
    check_alignment(map);
    check_layout(map, type.bits);
    check_packing(map);
    if (sm >= 100 && (cuda < 13020 || spans_128_kib(map, type.bits))) map.flags = TensorMap::large;

    std::memset(static_cast<void*>(out), 0, sizeof(CUtensorMap));
    std::memcpy(static_cast<void*>(out), &map, sizeof map);
  });
}

}  // namespace cubinet::sim
