// The constants of the kernels that use TMA. The GPU kit times other settings beside these.
//
// cubinet.toml must agree with them on each kernel's `block`, `tile` and `shared_memory`.
#pragma once

namespace cubinet::reference {

template <int Columns, int Stages, int Band>
struct GemmTuning {
  static constexpr int columns = Columns;  // of a tile of 128 rows: 128 or 256
  static constexpr int stages = Stages;    // each of 128 bytes of K
  static constexpr int band = Band;        // the tiles, one below another, that are taken in a row
};

template <int Consumers, int Keys, int Stages>
struct AttentionTuning {
  static constexpr int consumers = Consumers;  // warpgroups, each with 64 queries: 2 or 3
  static constexpr int keys = Keys;            // in a round: 64 or 128
  static constexpr int stages = Stages;        // of keys, and as many of values
};

namespace tuning {

// With bands of 16, the tiles that an H100's 132 multiprocessors take at once form a square.
using Gemm = GemmTuning<256, 4, 16>;
// Small heads have the most exponentials for each product, which a third consumer helps to hide.
using Attention64 = AttentionTuning<3, 128, 2>;
using Attention128 = AttentionTuning<2, 128, 2>;

}  // namespace tuning
}  // namespace cubinet::reference
