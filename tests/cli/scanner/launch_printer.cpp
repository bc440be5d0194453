// For callers that must not see CUDA's headers themselves.

#include <cstdio>

#include "simulator.h"

// NOLINTNEXTLINE(misc-use-internal-linkage): the caller declares it
void print_launches() {
  for (const cubinet::sim::Launch& launch : cubinet::sim::launches()) {
    std::printf("%s %ux%u/%u ", launch.kernel.c_str(), launch.grid[0], launch.grid[1],
                launch.block[0]);
    for (const std::byte byte : launch.parameters) std::printf("%02x", static_cast<int>(byte));
    std::puts("");
  }
}
