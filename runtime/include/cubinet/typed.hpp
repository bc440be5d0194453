// What the headers from `cubinet build --header` rest on. C++17, with no CUDA header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>

#include <cubinet/cubinet.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace cubinet {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20
inline namespace v1 {

// One of CUDA's half types by value: made from the real one, or from its bits.
template <typename Cuda, typename Bits>
class Packed {
 public:
  Packed() = default;
  // A template, so that nothing reaches it through one of the real type's conversions.
  // NOLINTNEXTLINE(modernize-use-constraints): that needs C++20
  template <typename Real, typename = std::enable_if_t<std::is_same_v<Real, Cuda>>>
  Packed(const Real& value) noexcept {
    static_assert(sizeof value == sizeof bits_);
    std::memcpy(&bits_, static_cast<const void*>(&value), sizeof bits_);
  }

  static Packed from_bits(Bits bits) noexcept {
    Packed packed;
    packed.bits_ = bits;
    return packed;
  }
  Bits bits() const noexcept { return bits_; }

 private:
  Bits bits_;
};

using Half = Packed<__half, std::uint16_t>;
using Half2 = Packed<__half2, std::uint32_t>;
using BFloat16 = Packed<__nv_bfloat16, std::uint16_t>;
using BFloat162 = Packed<__nv_bfloat162, std::uint32_t>;

// For generated code only.
namespace typed {

template <typename Element, std::size_t count>
using Array = Element[count];

// A CUtensorMap by value: made from a TensorMap, or from what converts to the real one. As a
// member it needs the toolkit's alignment, which is 64 in CUDA 12 and 128 in CUDA 13.
template <std::size_t alignment = alignof(TensorMap)>
struct alignas(alignment) AnyTensorMap {
  template <typename Other>
  using IsReal =
      std::conjunction<std::negation<std::is_base_of<cubinet_tensor_map, std::decay_t<Other>>>,
                       std::is_convertible<Other, const CUtensorMap_st&>>;

  AnyTensorMap() = default;
  AnyTensorMap(const cubinet_tensor_map& map) noexcept { std::memcpy(opaque, &map, sizeof opaque); }
  template <std::size_t other>
  AnyTensorMap(const AnyTensorMap<other>& map) noexcept {
    std::memcpy(opaque, &map, sizeof opaque);
  }
  // NOLINTNEXTLINE(modernize-use-constraints): that needs C++20
  template <typename Other, typename = std::enable_if_t<IsReal<Other>::value>>
  AnyTensorMap(Other&& map) {
    const CUtensorMap_st& real = std::forward<Other>(map);
    std::memcpy(opaque, std::addressof(real), sizeof opaque);
  }

  std::uint64_t opaque[16];
};

template <typename Type>
using NoTensorMap = std::enable_if_t<!std::is_convertible_v<const Type&, AnyTensorMap<>>>;

// A pointer to maps of either type. `Cuda` is CUtensorMap_st, with the kernel's qualifiers.
template <typename Cuda>
class TensorMapPointer {
 public:
  using Ours =
      std::conditional_t<std::is_const_v<Cuda>, const cubinet_tensor_map, cubinet_tensor_map>;

  TensorMapPointer(Cuda* maps) noexcept : address_(maps) {}
  // A template, so that a null pointer is not ambiguous.
  // NOLINTNEXTLINE(modernize-use-constraints): that needs C++20
  template <typename Map, typename = std::enable_if_t<std::is_convertible_v<Map*, Ours*>>>
  TensorMapPointer(Map* maps) noexcept : address_(static_cast<Ours*>(maps)) {}

 private:
  [[maybe_unused]] const volatile void* address_;  // the launch copies its bytes
};

// Lays the types out as a kernel's parameters are, to compare with a cubin's records.
template <typename... Types>
struct Parameters {
  static constexpr bool have_sizes(std::initializer_list<std::size_t> sizes) {
    [[maybe_unused]] const std::size_t* next = sizes.begin();
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is what is meant
    return sizes.size() == sizeof...(Types) && ((sizeof(Types) == *next++) && ...);
  }

  static constexpr bool have_offsets(std::initializer_list<std::size_t> offsets) {
    [[maybe_unused]] const std::size_t* next = offsets.begin();
    [[maybe_unused]] std::size_t end = 0;
    return offsets.size() == sizeof...(Types) && ((place<Types>(end) == *next++) && ...);
  }

 private:
  template <typename Type>
  static constexpr std::size_t place(std::size_t& end) {
    const std::size_t offset = (end + alignof(Type) - 1) / alignof(Type) * alignof(Type);
    end = offset + sizeof(Type);  // NOLINT(bugprone-sizeof-expression)
    return offset;
  }
};

}  // namespace typed
}  // namespace v1
}  // namespace cubinet
