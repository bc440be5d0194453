// What a warp does together: shuffles, ldmatrix and mma.
#include <bitset>

#include "block.h"
#include "numbers.h"
#include "tensor_core.h"

namespace cubinet::emulator {
namespace {

template <typename Operands>
Operands& of(Lanes lanes, int lane) {
  return *static_cast<Operands*>(lanes[lane]);
}

struct Shuffle {
  float given;
  int mask;
  float taken;
};

void compare_values(Lanes lanes) {
  for (int lane = 1; lane < warp_size; ++lane)
    if (of<int>(lanes, lane) != of<int>(lanes, 0)) fault("a value is not uniform in its warp");
}

void exchange_values(Lanes lanes) {
  for (int lane = 0; lane < warp_size; ++lane) {
    auto& own = of<Shuffle>(lanes, lane);
    own.taken = of<Shuffle>(lanes, (lane ^ own.mask) % warp_size).given;
  }
}

struct MatrixLoad {
  Shared row;
  bool transposed;
  Chunk loaded;
};

void exchange_matrices(Lanes lanes) {
  for (int matrix = 0; matrix < 4; ++matrix) {
    std::uint16_t rows[8][8];
    std::bitset<8> banks;  // in fours
    for (int row = 0; row < 8; ++row) {
      const Shared address = of<MatrixLoad>(lanes, 8 * matrix + row).row;
      read_shared(rows[row], address, sizeof rows[row]);
      banks.set(address / 16 % 8);
    }
    launch_report().bank_conflicts += 8 - banks.count();
    for (int lane = 0; lane < warp_size; ++lane) {
      auto& own = of<MatrixLoad>(lanes, lane);
      const auto element = [&](int i) -> uint32_t {
        const int column = lane % 4 * 2 + i;
        return own.transposed ? rows[column][lane / 4] : rows[lane / 4][column];
      };
      own.loaded.word[matrix] = element(0) | element(1) << 16;
    }
  }
}

struct Mma {
  Type type;
  float* d;
  const uint32_t* a;
  const uint32_t* b;
  int b_words;
};

void exchange_products(Lanes lanes) {
  const Type type = of<Mma>(lanes, 0).type;
  const int words = of<Mma>(lanes, 0).b_words;
  const int bits = 8 * size_of(type);
  const int per_word = 32 / bits;
  float a[16][32];
  float b[32 * 8];
  float sums[16][8];
  const auto sum_of = [&](int lane, int i) -> float& {
    return sums[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
  };
  for (int lane = 0; lane < warp_size; ++lane) {
    const auto& own = of<Mma>(lanes, lane);
    for (int i = 0; i < 4; ++i) sum_of(lane, i) = own.d[i];
    for (int word = 0; word < words; ++word) {
      for (int i = 0; i < per_word; ++i) {
        const int k = (word * 4 + lane % 4) * per_word + i;
        a[lane / 4][k] = decode(type, own.a[2 * word] >> i * bits);
        a[lane / 4 + 8][k] = decode(type, own.a[2 * word + 1] >> i * bits);
        b[k * 8 + lane / 4] = decode(type, own.b[word] >> i * bits);
      }
    }
  }
  const TensorCore core{launch_shape().sm, type, Instruction::mma};
  const std::size_t depth = words * 4 * per_word;
  for (int row = 0; row < 16; ++row) core.accumulate(sums[row], {a[row], depth}, {b, depth * 8});
  for (int lane = 0; lane < warp_size; ++lane)
    for (int i = 0; i < 4; ++i) of<Mma>(lanes, lane).d[i] = sum_of(lane, i);
}

}  // namespace

void sync_warp(Site site) {
  if (!is_skipped(site)) meet([](Lanes) {}, nullptr);
}

float shuffle_xor(float value, int lanes) {
  Shuffle shuffle{value, lanes, 0};
  meet(exchange_values, &shuffle);
  return shuffle.taken;
}

int uniform(int value) {
  meet(compare_values, &value);
  return value;
}

// The PTX ISA does not say which lane, so this takes one that a kernel would not assume.
bool elect() {
  meet([](Lanes) {}, nullptr);
  return thread_index.x % warp_size == 13;
}

Chunk load_matrices(Shared row, bool transposed) {
  MatrixLoad load{row, transposed, {}};
  meet(exchange_matrices, &load);
  return load.loaded;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes it
void mma(Type type, float* d, const uint32_t* a, const uint32_t* b, int b_words) {
  Mma operands{type, d, a, b, b_words};
  meet(exchange_products, &operands);
}

}  // namespace cubinet::emulator
