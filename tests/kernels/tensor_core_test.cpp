// Each case is small enough to work out by hand, and pins one property of the adders.
#include "tensor_core.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

namespace cubinet::emulator {
namespace {

using reference::Type;

constexpr TensorCore ampere{80, Type::f16, Instruction::mma};
constexpr TensorCore ampere_bf16{80, Type::bf16, Instruction::mma};
constexpr TensorCore ada_fp8{89, Type::e4m3, Instruction::mma};
constexpr TensorCore hopper_fp8{90, Type::e4m3, Instruction::wgmma};
constexpr float infinity = std::numeric_limits<float>::infinity();

struct Factors {
  float a = 0;
  float b = 0;
};

float add(const TensorCore& core, float sum, const std::vector<Factors>& products) {
  std::vector<float> a(32 / size_of(core.input));
  std::vector<float> b(a.size());
  for (size_t k = 0; k < products.size(); ++k) {
    a.at(k) = products[k].a;
    b.at(k) = products[k].b;
  }
  core.accumulate({&sum, 1}, a, b);
  return sum;
}

// How far below a sum of 2^16 a product can be, and survive the sum's cancellation.
int kept_bits(const TensorCore& core) {
  int bits = 0;
  while (bits < 30) {
    const Factors small{std::ldexp(1.0F, 7 - bits / 2), std::ldexp(1.0F, 8 - (bits + 1) / 2)};
    if (add(core, 0x1p16F, {{-256, 256}, small}) == 0) break;
    ++bits;
  }
  return bits;
}

// The first K at which a tiny product is out of the reach of a huge one that came first.
int block_size(const TensorCore& core) {
  const int depth = 32 / size_of(core.input);
  for (int k = 1; k < depth; ++k) {
    std::vector<Factors> products(k + 1);
    products.front() = {-256, 256};
    products.back() = {0x1p-6F, 0x1p-6F};
    if (add(core, 0x1p16F, products) != 0) return k;
  }
  return depth;
}

TEST(TensorCore, KeepsTheBitsAndAddsTheBlocksOfItsGeneration) {
  struct Expected {
    std::vector<int> sms;
    std::vector<Type> inputs;
    Instruction instruction;
    int bits;
    int block;
  };
  const std::vector<Expected> table = {
      {{70}, {Type::f16}, Instruction::mma, 23, 4},
      {{75}, {Type::f16}, Instruction::mma, 24, 8},
      {{80, 86, 87, 89}, {Type::f16, Type::bf16}, Instruction::mma, 24, 8},
      {{80, 86, 87, 89}, {Type::tf32}, Instruction::mma, 24, 4},
      {{89}, {Type::e4m3}, Instruction::mma, 13, 16},
      {{90, 100, 110, 120}, {Type::f16, Type::bf16}, Instruction::mma, 25, 16},
      {{90, 100, 110, 120}, {Type::tf32}, Instruction::mma, 25, 8},
      {{90}, {Type::f16, Type::bf16}, Instruction::wgmma, 25, 16},
      {{90}, {Type::tf32}, Instruction::wgmma, 25, 8},
      {{90}, {Type::e4m3}, Instruction::wgmma, 13, 32},
      {{120}, {Type::e4m3}, Instruction::mma, 25, 32},
  };
  for (const Expected& expected : table) {
    for (const int sm : expected.sms) {
      for (const Type input : expected.inputs) {
        SCOPED_TRACE(testing::Message() << "sm_" << sm << ", type " << static_cast<int>(input));
        const TensorCore core{sm, input, expected.instruction};
        EXPECT_EQ(kept_bits(core), expected.bits);
        EXPECT_EQ(block_size(core), expected.block);
      }
    }
  }
}

TEST(TensorCore, OfAGpuNewerThanTheTableAddsAsTheNewestDoes) {
  for (const Type input : {Type::f16, Type::bf16, Type::tf32, Type::e4m3}) {
    const TensorCore newest{120, input, Instruction::mma};
    const TensorCore future{150, input, Instruction::mma};
    EXPECT_EQ(kept_bits(future), kept_bits(newest));
    EXPECT_EQ(block_size(future), block_size(newest));
  }
}

TEST(TensorCore, RefusesWhatItsGpuIsTooOldFor) {
  EXPECT_THROW(add({75, Type::bf16, Instruction::mma}, 0, {}), std::invalid_argument);
  EXPECT_THROW(add({86, Type::e4m3, Instruction::mma}, 0, {}), std::invalid_argument);
  EXPECT_THROW(add({89, Type::f16, Instruction::wgmma}, 0, {}), std::invalid_argument);
}

TEST(TensorCore, MultipliesExactly) {
  EXPECT_EQ(add(ampere, 0, {{2047, 2047}}), 4190209);
  // Neither product fits FP32.
  EXPECT_EQ(add(ampere_bf16, 0, {{0x1.02p65F, 0x1p65F}, {-0x1p65F, 0x1p65F}}), 0x1p123F);
}

TEST(TensorCore, CutsEachTermTowardsZeroBeforeItAdds) {
  // Each product is one and a half of the last bit that is kept.
  EXPECT_EQ(add(ampere, 0x1p24F, std::vector<Factors>(8, {1.5, 1})), 0x1p24F + 8);
  EXPECT_EQ(add(ampere, 0x1p24F, std::vector<Factors>(8, {-1.5, 1})), 0x1p24F - 8);
  EXPECT_EQ(add(ampere, -1.75, {{4096, 4096}, {-4096, 4096}}), -1);
}

TEST(TensorCore, CutsTheTotalTowardsZero) {
  EXPECT_EQ(add(ampere, 0x1p24F, {{3, 1}}), 0x1p24F + 2);
  EXPECT_EQ(add(ampere, -0x1p24F, {{-3, 1}}), -0x1p24F - 2);
}

TEST(TensorCore, CutsAnFp8TotalToFourteenBitsAfterACarry) {
  for (const TensorCore& core : {ada_fp8, hopper_fp8}) {
    EXPECT_EQ(add(core, 8192, {{3, 1}}), 8195);
    EXPECT_EQ(add(core, 8192, {{3, 1}, {64, 128}}), 16386);
  }
}

TEST(TensorCore, DoesNotNormalizeProducts) {
  // The first product is 9216 both times, but only the second time has it the exponent 13.
  EXPECT_EQ(add(ada_fp8, 0, {{96, 96}, {0.5, 1}, {0.5, 1}}), 9217);
  EXPECT_EQ(add(ada_fp8, 0, {{72, 128}, {0.5, 1}, {0.5, 1}}), 9216);
}

TEST(TensorCore, LinesUpASubnormalByItsStoredExponentAndAZeroByNone) {
  // 2^-9 is stored as 0.125 * 2^-6, so the last bit kept is 2^(-6 + 8 - 13).
  EXPECT_EQ(add(ada_fp8, 0x1p-11F + 0x1p-12F, {{0x1p-9F, 256}}), 0.5F + 0x1p-11F);
  EXPECT_EQ(add(ada_fp8, 0x1p-40F, {{0, 256}, {256, 0}}), 0x1p-40F);
}

TEST(TensorCore, GivesSubnormalsAndCutsThemTowardsZero) {
  EXPECT_EQ(add(ampere_bf16, 0x1p-149F, {{0x1.cp-75F, 0x1p-74F}}), 0x1p-148F);
}

TEST(TensorCore, LinesUpNoLowerThanItsLeastExponent) {
  const TensorCore hopper{90, Type::bf16, Instruction::mma};
  const std::vector<Factors> products{{0x1p-70F, 0x1p-70F}, {-0x1p-79F, 0x1p-79F}};
  EXPECT_EQ(add(ampere_bf16, 0, products), 0x1p-140F);
  EXPECT_EQ(add(hopper, 0, products), 0x1p-140F - 0x1p-149F);
}

TEST(TensorCore, TreatsInfinitiesAndNansAsIeeeDoes) {
  EXPECT_EQ(add(ampere, 1, {{infinity, -1}}), -infinity);
  EXPECT_EQ(add(ampere, infinity, {{1, 1}}), infinity);
  EXPECT_EQ(add(ampere_bf16, 0x1p127F, {{0x1p127F, 1}}), infinity);
  EXPECT_TRUE(std::isnan(add(ampere, infinity, {{infinity, -1}})));
  EXPECT_TRUE(std::isnan(add(ampere, 1, {{0, infinity}})));
  EXPECT_TRUE(std::isnan(add(hopper_fp8, 1, {{0, NAN}})));
}

TEST(TensorCore, ImitatesAnFp8MmaWithTwoOfFp16AndARoundedAdd) {
  for (const int sm : {90, 100, 110}) {
    const TensorCore core{sm, Type::e4m3, Instruction::mma};
    const Factors tiny{0x1p-6F, 0x1p-6F};
    EXPECT_EQ(add(core, 0x1p24F, {{3, 1}}), 0x1p24F + 4);
    // The third and fourth products go to the second instruction, and the fifth to the first.
    EXPECT_EQ(add(core, 0, {{256, 256}, {-256, 256}, {}, tiny}), 0x1p-12F);
    EXPECT_EQ(add(core, 0, {{256, 256}, {-256, 256}, {}, {}, tiny}), 0);
  }
}

TEST(TensorCore, GivesEachColumnWhatItWouldGetAlone) {
  constexpr int columns = 19;  // two vectors and a remainder
  std::vector<float> sums(columns);
  std::vector<float> a(16);
  std::vector<float> b(16 * columns);
  for (int k = 0; k < 16; ++k) a[k] = static_cast<float>(k * 251 - 2000);
  for (int i = 0; i < 16 * columns; ++i)
    b[i] = std::ldexp(static_cast<float>(i * 613 % 2047), -(i % 13));
  b[3] = infinity;

  std::vector<float> alone;
  for (int i = 0; i < columns; ++i) {
    std::vector<Factors> products(16);
    for (int k = 0; k < 16; ++k) products[k] = {a[k], b[k * columns + i]};
    sums[i] = std::ldexp(1.1F, i);
    alone.push_back(add(ampere, sums[i], products));
  }
  ampere.accumulate(sums, a, b);
  EXPECT_EQ(sums, alone);
}

}  // namespace
}  // namespace cubinet::emulator
