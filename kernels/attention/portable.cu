// FlashAttention-2 without tensor cores, for either type and any alignment.
//
// A block takes 32 queries. Each lane keeps a quarter of its query and of its output in
// registers, and keys and values pass through shared memory as floats.
#include "attention/block.cuh"

namespace cubinet::reference {
namespace {

constexpr int tile_rows = attention_threads / 4;
constexpr int tile_keys = 32;
constexpr int group = 4;  // keys between two rescalings

DEVICE float dot(const Eight& a, const Eight& b) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) sum += a.value[i] * b.value[i];
  return sum;
}

template <int HeadSize>
DEVICE void stage(Shared to, const char* from, int64_t row_stride, Type type, int rows) {
  constexpr int per_row = HeadSize / 8;
#pragma unroll 1
  for (int i = threadIdx.x; i < tile_keys * per_row; i += attention_threads) {
    const int row = i / per_row;
    const char* address = element_at(from, type, row * row_stride + i % per_row * 8);
    const Eight eight = load_eight(address, type, row < rows ? 8 : 0);
    store_shared(to + i * 32, eight.half(0));
    store_shared(to + i * 32 + 16, eight.half(1));
  }
}

template <int HeadSize>
DEVICE void attend(const Attention& problem) {
  constexpr int parts = HeadSize / 32;
  constexpr int row_bytes = HeadSize * 4;
  const QueryTile tile(problem, tile_rows);
  if (tile.rows() <= 0) return;
  // Says that elements have 16 bits, which spares the code for the other sizes.
  const Type type = problem.type == Type::f16 ? Type::f16 : Type::bf16;
  const int row = threadIdx.x / 4;
  const int column = threadIdx.x % 4 * 8;  // and every 32nd after it
  const int count = row < tile.rows() ? 8 : 0;
  const Shared keys = dynamic_shared();
  const Shared values = keys + tile_keys * row_bytes;
  const auto part_of = [&](Shared rows, int key, int part) {
    const Shared from = rows + key * row_bytes + (part * 32 + column) * 4;
    return load_shared_eight(from, from + 16);
  };

  Eight query[parts];
#pragma unroll
  for (int i = 0; i < parts; ++i)
    query[i] = load_eight(element_at(tile.q(row), type, i * 32 + column), type, count);
  Eight out[parts] = {};
  Softmax softmax;

#pragma unroll 1
  for (int first = 0, left = tile.keys_needed(); left > 0; first += group, left -= group) {
    const int key = first % tile_keys;
    if (key == 0) {
      sync_block();
      stage<HeadSize>(keys, tile.k(first), problem.k.row_stride, type, left);
      stage<HeadSize>(values, tile.v(first), problem.v.row_stride, type, left);
      sync_block();
    }

    float scores[group];
    float greatest = -INFINITY;
#pragma unroll
    for (int j = 0; j < group; ++j) {
      float partial = 0;
#pragma unroll
      for (int i = 0; i < parts; ++i) partial += dot(query[i], part_of(keys, key + j, i));
      const float score = sum_of_four_lanes(partial);
      scores[j] = first + j < tile.keys_seen_by(row) ? score : -INFINITY;
      greatest = fmaxf(greatest, scores[j]);
    }

    const float factor = softmax.raise(greatest, problem.scale);
#pragma unroll
    for (Eight& part : out) part.scale(factor);
#pragma unroll
    for (int j = 0; j < group; ++j) {
      const float weight = softmax.weigh(scores[j], problem.scale);
#pragma unroll
      for (int i = 0; i < parts; ++i) out[i].add(weight, part_of(values, key + j, i));
    }
  }

  tile.store_log_sum_exp(row, softmax.log_sum_exp(problem.scale));
#pragma unroll
  for (int i = 0; i < parts; ++i) {
    out[i].scale(softmax.normalizer());
    store_eight(element_at(tile.o(row), type, i * 32 + column), type, count, out[i]);
  }
}

}  // namespace

__global__ void __launch_bounds__(attention_threads)
    attention_portable_64(const Attention problem) {
  attend<64>(problem);
}

__global__ void __launch_bounds__(attention_threads)
    attention_portable_128(const Attention problem) {
  attend<128>(problem);
}

}  // namespace cubinet::reference
