// FlashAttention-2 on tensor cores. ELEMENT is F16 or, from sm_80, BF16.
//
// A block takes 128 queries, 32 to a warp. Scores never leave registers: an accumulator has the
// layout of mma's A operand, so they are narrowed in place. The values arrive while the scores
// are computed, and the next keys while the values are weighed.
//
// The queries are in dynamic shared memory, which the manifest sizes. Keys and values are in
// static shared memory, so that each target can take the tile that suits its GPU.
#include "attention/block.cuh"
#include "common/tiles.cuh"

namespace cubinet::reference {
namespace {

constexpr int tile_rows = 128;

// Of 128 elements, 48 keys are what the registers hold without spilling; two such blocks of 56 KiB
// share a multiprocessor that has 163 or 227 KiB. With 99 KiB that takes blocks of 48 KiB. Turing,
// with 64 KiB, also needs registers to copy through.
constexpr int keys_in_tile(int head_size) {
  if (arch < 80) return 32;
  if (head_size == 64) return 64;
  return arch == 86 || arch == 89 || arch >= 120 ? 32 : 48;
}

// One thread's chunks of successive tiles of `Lines` rows.
template <typename Layout, int Lines>
class RowReader {
 public:
  DEVICE RowReader(const char* first, int64_t row_stride)
      : next_(first + line() * row_stride * 2 + chunk() * 16),
        pass_stride_(pass_lines * row_stride * 2) {}

  // Rows from `rows` on become zeros.
  DEVICE void start_copy(Shared tile, int rows) {
    const Shared to = tile + Layout::offset(line(), chunk());
    const int left = rows - line();
#pragma unroll
    for (int i = 0; i < Lines; i += pass_lines, next_ += pass_stride_) {
      if constexpr (arch >= 80)
        copy_async(to + i * Layout::line_bytes, next_, i < left ? 16 : 0);
      else
        store_shared(to + i * Layout::line_bytes, i < left ? load_global(next_) : Chunk{});
    }
  }

 private:
  static constexpr int pass_lines = attention_threads / Layout::chunks;
  static DEVICE int line() { return threadIdx.x / Layout::chunks; }
  static DEVICE int chunk() { return threadIdx.x % Layout::chunks; }

  const char* next_;
  int64_t pass_stride_;
};

DEVICE void finish_own_copies() {
  if constexpr (arch >= 80) {
    commit_copies();
    wait_for_copies<0>();
  }
}

// A warp's 32 queries, as two bands of 16. In each, a lane has parts of two rows, eight apart:
// element e of an accumulator is in row e / 2.
template <typename T, int HeadSize, int Keys>
class WarpQueries {
 public:
  using Layout = Swizzled<HeadSize * 2>;
  using Scores = float[2][Keys / 8][4];

  DEVICE void score(Scores& scores, Shared queries, Shared keys) const {
    const uint32_t query_row = k_major_row<Layout, Side::a>(first_row());
    const uint32_t key_row = k_major_row<Layout, Side::b>(0);
#pragma unroll
    for (int step = 0; step < HeadSize / 16; ++step) {
      const Chunk q[2] = {load_matrices(queries + Layout::moved(query_row, 0, 2 * step)),
                          load_matrices(queries + Layout::moved(query_row, 16, 2 * step))};
#pragma unroll
      for (int j = 0; j < Keys / 16; ++j) {
        const Chunk k = load_matrices(keys + Layout::moved(key_row, 16 * j, 2 * step));
        multiply<T>(scores[0][2 * j], scores[0][2 * j + 1], q[0], k);
        multiply<T>(scores[1][2 * j], scores[1][2 * j + 1], q[1], k);
      }
    }
  }

  DEVICE void mask(Scores& scores, const QueryTile& tile, int first_key) const {
    if (tile.keys_seen_by(first_row()) >= int64_t{first_key} + Keys) return;
    for_each_row([&](int band, int half) {
      const int seen = larger(0, tile.keys_seen_by(row(band, half))) - (first_key + column());
#pragma unroll
      for (int j = 0; j < Keys / 4; ++j)
        if (j / 2 * 8 + j % 2 >= seen) in_row(scores[band], half, j) = -INFINITY;
    });
  }

  DEVICE void weigh(Scores& scores, float scale) {
    float factors[2][2];
    bool has_risen = false;
    for_each_row([&](int band, int half) {
      Softmax& softmax = softmax_[band][half];
      float greatest = -INFINITY;
#pragma unroll
      for (int j = 0; j < Keys / 4; ++j) greatest = fmaxf(greatest, in_row(scores[band], half, j));
      factors[band][half] = softmax.raise(max_of_four_lanes(greatest), scale);
      has_risen |= factors[band][half] != 1;
#pragma unroll
      for (int j = 0; j < Keys / 4; ++j) {
        float& score = in_row(scores[band], half, j);
        score = softmax.weigh(score, scale);
      }
    });
    if (!has_risen) return;
    for_each_row([&](int band, int half) {
#pragma unroll
      for (int j = 0; j < HeadSize / 4; ++j) in_row(out_[band], half, j) *= factors[band][half];
    });
  }

  DEVICE void add_values(const Scores& weights, Shared values) {
    const uint32_t value_row = outer_major_row<Layout, Side::b>(0);
#pragma unroll
    for (int step = 0; step < Keys / 16; ++step) {
      const Chunk p[2] = {narrow(weights[0][2 * step], weights[0][2 * step + 1]),
                          narrow(weights[1][2 * step], weights[1][2 * step + 1])};
#pragma unroll
      for (int j = 0; j < HeadSize / 16; ++j) {
        const Chunk v =
            load_matrices_transposed(values + Layout::moved(value_row, 16 * step, 2 * j));
        multiply<T>(out_[0][2 * j], out_[0][2 * j + 1], p[0], v);
        multiply<T>(out_[1][2 * j], out_[1][2 * j + 1], p[1], v);
      }
    }
  }

  // The output goes over the warp's own queries, and leaves from there in whole chunks.
  DEVICE void finish(const QueryTile& tile, Shared queries, const Attention& problem) {
    for_each_row([&](int band, int half) {
      Softmax& softmax = softmax_[band][half];
      softmax.sum = sum_of_four_lanes(softmax.sum);
      tile.store_log_sum_exp(row(band, half), softmax.log_sum_exp(problem.scale));
      const float factor = softmax.normalizer();
#pragma unroll
      for (int j = 0; j < Layout::chunks; ++j) {
        const float* pair = out_[band][j] + 2 * half;
        store_shared(queries + Layout::offset(row(band, half), j) + column() * 2,
                     pack(T::type, pair[0] * factor, pair[1] * factor));
      }
    });
    sync_warp();

    const int lane = threadIdx.x % 32;
    const int chunk = lane % Layout::chunks;
    const int end = smaller(first_row() + 32, tile.rows());
    char* to = tile.o(0) + chunk * 16;
#pragma unroll 1
    for (int line = first_row() + lane / Layout::chunks; line < end; line += 32 / Layout::chunks)
      store_global(to + line * problem.o.row_stride * 2,
                   load_shared(queries + Layout::offset(line, chunk)));
  }

 private:
  static DEVICE int first_row() { return threadIdx.x / 32 * 32; }
  static DEVICE int row(int band, int half) {
    return first_row() + band * 16 + half * 8 + threadIdx.x % 32 / 4;
  }
  static DEVICE int column() { return threadIdx.x % 4 * 2; }

  template <typename Visit>
  static DEVICE void for_each_row(Visit visit) {
#pragma unroll
    for (int i = 0; i < 4; ++i) visit(i / 2, i % 2);
  }

  template <int Count>
  static DEVICE float& in_row(float (&band)[Count][4], int half, int index) {
    return band[index / 2][2 * half + index % 2];
  }

  static DEVICE Chunk narrow(const float (&left)[4], const float (&right)[4]) {
    return {pack(T::type, left[0], left[1]), pack(T::type, left[2], left[3]),
            pack(T::type, right[0], right[1]), pack(T::type, right[2], right[3])};
  }

  float out_[2][HeadSize / 8][4] = {};
  Softmax softmax_[2][2];
};

template <typename T, int HeadSize>
DEVICE void attend(const Attention& problem) {
  constexpr int tile_keys = keys_in_tile(HeadSize);
  using Warp = WarpQueries<T, HeadSize, tile_keys>;
  using Layout = typename Warp::Layout;
  constexpr int tile_bytes = tile_keys * Layout::line_bytes;

  const QueryTile tile(problem, tile_rows);
  if (tile.rows() <= 0) return;
  const Shared queries = dynamic_shared();
  const Shared keys = static_shared<2 * tile_bytes>();
  const Shared values = keys + tile_bytes;
  RowReader<Layout, tile_keys> k(tile.k(0), problem.k.row_stride);
  RowReader<Layout, tile_keys> v(tile.v(0), problem.v.row_stride);
  const int needed = tile.keys_needed();

  RowReader<Layout, tile_rows>(tile.q(0), problem.q.row_stride).start_copy(queries, tile.rows());
  k.start_copy(keys, needed);
  finish_own_copies();
  sync_block();

  Warp warp;
  // Even with no keys there is one round, all masked: a way around the loop would cost registers.
  int left = needed;
#pragma unroll 1
  do {
    v.start_copy(values, left);
    typename Warp::Scores scores = {};
    warp.score(scores, queries, keys);
    finish_own_copies();
    sync_block();

    k.start_copy(keys, left - tile_keys);
    warp.mask(scores, tile, needed - left);
    warp.weigh(scores, problem.scale);
    warp.add_values(scores, values);
    finish_own_copies();
    sync_block();
    left -= tile_keys;
  } while (left > 0);
  warp.finish(tile, queries, problem);
}

}  // namespace

template <typename T>
__global__ void __launch_bounds__(attention_threads) attention_tensor_64(const Attention problem) {
  attend<T, 64>(problem);
}

template <typename T>
__global__ void __launch_bounds__(attention_threads) attention_tensor_128(const Attention problem) {
  attend<T, 128>(problem);
}

template __global__ void attention_tensor_64<ELEMENT>(Attention);
template __global__ void attention_tensor_128<ELEMENT>(Attention);

}  // namespace cubinet::reference
