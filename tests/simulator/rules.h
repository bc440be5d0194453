// NVIDIA's rules for which code a GPU and a driver accept, and the limits of each kind of GPU.
//
// This is a second implementation on purpose: runtime/core is tested against it.
#pragma once

#include <string>
#include <string_view>

#include "simulator.h"

namespace cubinet::sim {

// Ordered so that the greater of two usable targets is the one the driver takes.
struct Target {
  enum Suffix { plain, family, specific };

  bool is_cubin = false;
  int sm = 0;
  Suffix suffix = plain;

  auto operator<=>(const Target&) const = default;
  std::string name() const;
};

/// Reads the "90a" at the start of `text`.
Target parse_target(std::string_view text, bool is_cubin);

bool runs_on(const Target& target, int device_sm);

/// The newest PTX that a driver compiles, as major * 10 + minor.
int newest_ptx(int cuda);

constexpr int first_zstd_driver = 12040;
constexpr int first_cluster_sm = 90;
constexpr int default_shared_memory = 48 * 1024;
constexpr int reserved_shared_memory = 1024;
constexpr int max_block_threads = 1024;
constexpr int block_registers = 65536;
constexpr Dim3 max_block{1024, 1024, 64};
constexpr Dim3 max_grid{0x7fffffff, 65535, 65535};

bool is_tegra(int sm);
int opt_in_shared_memory(int sm);
int threads_per_multiprocessor(int sm);

/// The largest block that the register file holds.
int threads_that_fit(int registers_per_thread);

inline std::uint64_t volume(const Dim3& size) { return std::uint64_t{size[0]} * size[1] * size[2]; }

}  // namespace cubinet::sim
