// A tensor core does not add as FP32 does. It takes the running sum and a block of exact products,
// lines them all up under the greatest exponent, and cuts each off a fixed number of bits below it.
// It adds what is left exactly, and cuts the total off in turn. Nothing is rounded to nearest.
//
// If it kept three bits after the point, 1 + 0.75 * 0.25 + 1.5 * 1.5 would go like this, in binary:
//
//   the sum        1.000           1.000
//   0.75 * 0.25    0.001|1         0.001
//   1.5 * 1.5     10.010          10.010    its exponent is 0 + 0: products are not normalized
//                                 11.011 -> 11.01|1, which is 3.25 where FP32 gives 3.4375
//
// NVIDIA documents none of this. The figures are those that Khattak and Mikaitis ("Accurate Models
// of NVIDIA Tensor Cores") and Xie and others ("MMA-Sim") found by experiment. docs/kernels.md says
// which of them have been compared with the results of real GPUs.
#include "tensor_core.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <stdexcept>

namespace cubinet::emulator {
namespace {

using reference::Type;
using std::size_t;

struct Adder {
  size_t block;        // products that are added at once
  int term_bits;       // kept of each term, after the point of the greatest exponent
  int sum_bits;        // kept of the total, after its own leading one
  int least_exponent;  // under which terms are lined up, however small they all are
};

struct Row {
  int first_sm;
  Type input;
  Instruction instruction;
  Adder adder;
  bool is_imitated = false;  // by ptxas, with FP16 instructions
};

// A GPU takes the last row for its type and instruction that is not newer than itself. So 8.6 adds
// as 8.0 does, 11.0 as 10.0, and a GPU that is newer than the table as 12.0.
constexpr Row rows[] = {
    {70, Type::f16, Instruction::mma, {4, 23, 23, -132}},
    {75, Type::f16, Instruction::mma, {8, 24, 23, -132}},
    {80, Type::bf16, Instruction::mma, {8, 24, 23, -132}},
    {80, Type::tf32, Instruction::mma, {4, 24, 23, -132}},
    {89, Type::e4m3, Instruction::mma, {16, 13, 13, -132}},
    {90, Type::f16, Instruction::mma, {16, 25, 23, -133}},
    {90, Type::bf16, Instruction::mma, {16, 25, 23, -133}},
    {90, Type::tf32, Instruction::mma, {8, 25, 23, -133}},
    {90, Type::e4m3, Instruction::mma, {}, true},
    {90, Type::f16, Instruction::wgmma, {16, 25, 23, -133}},
    {90, Type::bf16, Instruction::wgmma, {16, 25, 23, -133}},
    {90, Type::tf32, Instruction::wgmma, {8, 25, 23, -133}},
    {90, Type::e4m3, Instruction::wgmma, {32, 13, 13, -133}},
    {120, Type::e4m3, Instruction::mma, {32, 25, 23, -133}},
};

constexpr size_t largest_block = 32;

const Row& row_for(const TensorCore& core) {
  for (size_t i = std::size(rows); i-- > 0;) {
    const Row& row = rows[i];
    if (row.first_sm <= core.sm && row.input == core.input && row.instruction == core.instruction)
      return row;
  }
  throw std::invalid_argument("this GPU's tensor cores have no such instruction");
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

float least_normal_of(Type type) {
  if (type == Type::e4m3) return 0x1p-6F;
  return type == Type::f16 ? 0x1p-14F : 0x1p-126F;
}

// Two to the exponent that x is stored with. A zero has none, and takes no part in lining up.
float scale_of(float x, float least_normal) {
  const auto leading_bit = std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & 0x7f800000);
  const float least = x == 0 ? 0 : least_normal;
  return leading_bit > least ? leading_bit : least;
}

// Towards zero, subnormals included. From 2^128 on, the result is infinite.
float truncated(double x, int bits) {
  if (std::abs(x) < 0x1p-126) return static_cast<float>(std::trunc(x * 0x1p149) * 0x1p-149);
  const std::uint64_t kept = ~std::uint64_t{0} << (52 - bits);
  return static_cast<float>(std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & kept));
}

// One block of K. In double every product and total is exact, and none can overflow.
struct Block {
  // Adds to `Width` adjacent sums. The compiler vectorizes the loops over them.
  template <size_t Width>
  void add_to(float* sums, const float* b) const {
    double products[largest_block][Width];
    double greatest[Width];
    double untruncated[Width];
    for (size_t i = 0; i < Width; ++i) {
      greatest[i] =
          std::max<double>(scale_of(sums[i], 0x1p-126F), power_of_two(adder.least_exponent));
      untruncated[i] = sums[i];
    }
    for (size_t k = 0; k < a.size(); ++k) {
      const double factor = a[k];
      const double factor_scale = scale_of(a[k], least_normal);
#pragma GCC unroll 1
      for (size_t i = 0; i < Width; ++i) {
        const float other = b[k * b_stride + i];
        const double scale = factor_scale * scale_of(other, least_normal);
        greatest[i] = greatest[i] > scale ? greatest[i] : scale;
        products[k][i] = factor * other;
        untruncated[i] += products[k][i];
      }
    }

    // Infinities and NaNs follow IEEE 754, and must not reach the conversions to int.
    if (!std::ranges::all_of(untruncated, [](double x) { return std::isfinite(x); })) {
      if constexpr (Width == 1)
        *sums = static_cast<float>(untruncated[0]);
      else
        for (size_t i = 0; i < Width; ++i) add_to<1>(sums + i, b + i);
      return;
    }

    double to_units[Width];  // a unit being the last bit that is kept
    double units[Width];
    for (size_t i = 0; i < Width; ++i) {
      to_units[i] = power_of_two(adder.term_bits) / greatest[i];
      units[i] = static_cast<int>(sums[i] * to_units[i]);
    }
    for (size_t k = 0; k < a.size(); ++k) {
#pragma GCC unroll 1
      for (size_t i = 0; i < Width; ++i) units[i] += static_cast<int>(products[k][i] * to_units[i]);
    }
    for (size_t i = 0; i < Width; ++i) sums[i] = truncated(units[i] / to_units[i], adder.sum_bits);
  }

  Adder adder;
  float least_normal;
  std::span<const float> a;
  size_t b_stride;
};

// Two FP16 instructions start from zero and take alternate pairs of K. An ordinary add follows.
void imitate(int sm, std::span<float> sums, std::span<const float> a, std::span<const float> b) {
  const TensorCore wide{sm, Type::f16, Instruction::mma};
  for (size_t i = 0; i < sums.size(); ++i) {
    float product = 0;
    for (size_t half = 0; half < 2; ++half) {
      std::array<float, largest_block / 2> half_of_a{};
      std::array<float, largest_block / 2> half_of_b{};
      for (size_t j = 0; j < a.size() / 2; ++j) {
        const size_t k = j / 2 * 4 + half * 2 + j % 2;
        half_of_a.at(j) = a[k];
        half_of_b.at(j) = b[k * sums.size() + i];
      }
      wide.accumulate({&product, 1}, half_of_a, half_of_b);
    }
    sums[i] += product;
  }
}

}  // namespace

void TensorCore::accumulate(std::span<float> sums, std::span<const float> a,
                            std::span<const float> b) const {
  const Row& row = row_for(*this);
  if (row.is_imitated) {
    imitate(sm, sums, a, b);
    return;
  }
  constexpr size_t width = 8;
  for (size_t k = 0; k < a.size(); k += row.adder.block) {
    const Block block{row.adder, least_normal_of(input),
                      a.subspan(k, std::min(row.adder.block, a.size() - k)), sums.size()};
    const float* first_row = b.data() + k * sums.size();
    size_t i = 0;
    for (; i + width <= sums.size(); i += width) block.add_to<width>(&sums[i], first_row + i);
    for (; i < sums.size(); ++i) block.add_to<1>(&sums[i], first_row + i);
  }
}

}  // namespace cubinet::emulator
