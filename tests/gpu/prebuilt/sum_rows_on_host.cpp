// Does the work of `sum_rows` when the simulated driver launches it, if the launch is one that the
// real kernel could take. This checks the programs and the declared launch needs, not the kernels.
#include <cstring>
#include <numeric>

#include "simulator.h"

namespace {

void sum_rows(const cubinet::sim::Launch& launch) {
  struct {
    const float* matrix;
    float* sums;
    int columns;
    void* scratch[2];
  } given{};
  const bool suits_triton = launch.block[0] == 128 && launch.shared_memory >= 16;
  const bool suits_fallback = launch.block[0] == 32;
  if (launch.parameters.size() != sizeof given || !(suits_triton || suits_fallback)) return;

  std::memcpy(&given, launch.parameters.data(), sizeof given);
  for (size_t row = 0; row < launch.grid[0]; ++row) {
    const float* start = given.matrix + row * given.columns;
    given.sums[row] = std::accumulate(start, start + given.columns, 0.0F);
  }
}

[[gnu::constructor]] void install() { cubinet::sim::set_executor(sum_rows); }

}  // namespace
