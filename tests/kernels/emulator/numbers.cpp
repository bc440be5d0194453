#include "numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace cubinet::emulator {
namespace {

using reference::Type;
using std::uint32_t;

class Format {
 public:
  Format(int exponent_bits, int mantissa_bits, bool has_infinity)
      : mantissa_bits_(mantissa_bits),
        least_exponent_(2 - (1 << (exponent_bits - 1))),
        sign_(1U << (exponent_bits + mantissa_bits)),
        first_special_(has_infinity ? sign_ - (1U << mantissa_bits) : sign_ - 1),
        values_(2 * sign_, NAN) {
    for (uint32_t bits = 0; bits < first_special_; ++bits) {
      const int field = std::max(static_cast<int>(bits >> mantissa_bits), 1) - 1;
      const auto significand = static_cast<float>(bits - (field << mantissa_bits));
      values_[bits] = std::ldexp(significand, least_exponent_ + field - mantissa_bits);
    }
    if (has_infinity) values_[first_special_] = INFINITY;
    for (uint32_t bits = 0; bits < sign_; ++bits) values_[sign_ | bits] = -values_[bits];
  }

  float decode(uint32_t bits) const { return values_[bits & (2 * sign_ - 1)]; }

  uint32_t encode(float value) const {
    if (std::isnan(value)) return sign_ - 1;
    const uint32_t sign = std::signbit(value) ? sign_ : 0;
    if (std::isinf(value)) return sign | first_special_;
    const int exponent = std::max(std::ilogb(value), least_exponent_);
    const float significand =
        std::nearbyint(std::ldexp(std::abs(value), mantissa_bits_ - exponent));
    const uint32_t bits =
        ((exponent - least_exponent_) << mantissa_bits_) + static_cast<uint32_t>(significand);
    return sign | std::min(bits, first_special_);
  }

 private:
  int mantissa_bits_;
  int least_exponent_;
  uint32_t sign_;
  uint32_t first_special_;
  std::vector<float> values_;
};

const Format& format_of(Type type) {
  static const Format f16(5, 10, true);
  static const Format bf16(8, 7, true);
  static const Format e4m3(4, 3, false);
  if (type == Type::f16) return f16;
  return type == Type::bf16 ? bf16 : e4m3;
}

}  // namespace

float decode(Type type, uint32_t bits) {
  if (size_of(type) < 4) return format_of(type).decode(bits);
  return std::bit_cast<float>(type == Type::tf32 ? bits & ~0x1fffU : bits);
}

uint32_t encode(Type type, float value) {
  return size_of(type) < 4 ? format_of(type).encode(value) : std::bit_cast<uint32_t>(value);
}

}  // namespace cubinet::emulator
