// What the simulated cuTensorMapEncodeTiled writes at the start of a CUtensorMap.
//
// NVIDIA does not publish the real layout. This one is plain, so that a test or an emulated kernel
// can copy it out with memcpy and read it. It needs no CUDA header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cubinet::sim {

/// Dimensions are innermost first. Those beyond the rank are zero.
struct TensorMap {
  static constexpr std::uint32_t valid = 0x50414d54;  // "TMAP"
  /// In `flags`, which makes it bit 85 of the map. On Blackwell that bit must be clear for a tensor
  /// under 128 KiB, and real drivers sometimes set it. This one always does.
  static constexpr std::uint32_t large = 1U << 21;

  std::uint32_t magic;
  std::uint16_t rank;
  std::uint16_t element_bytes;  // zero for the packed types of 4 and 6 bits
  std::uint32_t flags;
  std::uint16_t swizzle_bytes;
  std::uint16_t interleave_bytes;
  const void* address;
  std::uint64_t extents[5];
  std::uint64_t strides[4];  // in bytes, from the second dimension on
  std::uint16_t box[5];
  std::uint16_t element_strides[5];
  std::uint16_t l2_promotion_bytes;
  std::uint16_t element;  // a CUtensorMapDataType
  std::uint16_t swizzle;  // a CUtensorMapSwizzle, since several patterns span 128 bytes
  bool fills_with_nan;
};

static_assert(std::is_trivially_copyable_v<TensorMap> && sizeof(TensorMap) <= 128);
static_assert(offsetof(TensorMap, flags) == 8);

}  // namespace cubinet::sim
