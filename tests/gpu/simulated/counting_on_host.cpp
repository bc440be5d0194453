// With KIT_COUNTS_ON_HOST set, does the work of the kernels that only count their threads or name
// their target, so that a test can see their checks pass as well as fail.
#include <cstdlib>
#include <cstring>

#include "simulator.h"

namespace {

void count_on_host(const cubinet::sim::Launch& launch) {
  const bool counts = launch.kernel.starts_with("count_");
  if (!counts && launch.kernel != "report") return;
  int* out = nullptr;
  std::memcpy(static_cast<void*>(&out), launch.parameters.data(), sizeof out);
  unsigned threads = 1;
  for (size_t axis = 0; axis < 3; ++axis) threads *= launch.grid[axis] * launch.block[axis];
  *out = counts ? *out + static_cast<int>(threads)
                : std::stoi(launch.target.substr(launch.target.find('_') + 1));
}

[[gnu::constructor]] void install() {
  if (std::getenv("KIT_COUNTS_ON_HOST")) cubinet::sim::set_executor(count_on_host);
}

}  // namespace
