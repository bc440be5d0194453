// Brings queries, keys and values into shared memory for the tensor cores.
#pragma once

#include "common/tiles.cuh"

namespace cubinet::reference {

// One thread's chunks of successive tiles of `Lines` rows.
template <typename Layout, int Lines, int Threads>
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
  static constexpr int pass_lines = Threads / Layout::chunks;
  static DEVICE int line() { return threadIdx.x / Layout::chunks; }
  static DEVICE int chunk() { return threadIdx.x % Layout::chunks; }

  const char* next_;
  int64_t pass_stride_;
};

}  // namespace cubinet::reference
