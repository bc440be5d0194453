// Facts about compute capabilities that no rule gives. Product names live in the tool.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/target.h"

namespace cubinet {

struct Generation {
  int sm;
  std::string_view name;       // `Ampere`
  Version first_cuda;          // the first CUDA level whose driver has this GPU
  int last_branch;             // zero while drivers still have it
  uint32_t shared_memory_kib;  // the most that one block can opt in to
  bool tegra;                  // outside NVIDIA's promise that cubins serve later minor versions
  Version first_toolkit;       // that compiles for it under this number
  Version last_toolkit = {};   // not known while toolkits still have it
};

// In order of sm.
std::span<const Generation> known_generations();
// Null for a GPU newer than the table.
const Generation* find_generation(int sm);

// Thor is sm_101 to CUDA 12 and sm_110 to CUDA 13.
inline constexpr int thor_old_sm = 101;
inline constexpr int thor_sm = 110;
constexpr int current_sm(int sm) { return sm == thor_old_sm ? thor_sm : sm; }

constexpr bool has_clusters(int sm) { return sm >= 90; }

// Whether the suffix exists for this sm: there is no sm_89a or sm_90f.
constexpr bool suffix_exists(int sm, Suffix suffix) {
  return suffix == Suffix::none || sm >= (suffix == Suffix::arch ? 90 : 100);
}

}  // namespace cubinet
