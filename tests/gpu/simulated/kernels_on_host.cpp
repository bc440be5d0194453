// With KIT_KERNELS_ON_HOST set, does the work of the kit's small kernels, so that a test can see
// their checks pass as well as fail.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "simulator.h"

namespace {

using cubinet::sim::Launch;

template <typename T>
T parameter(const Launch& launch, size_t offset) {
  T value{};
  std::memcpy(static_cast<void*>(&value), &launch.parameters.at(offset), sizeof(T));
  return value;
}

int& variable(const Launch& launch, const char* name) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the simulator's addresses are the host's
  return *reinterpret_cast<int*>(launch.variables.at(name));
}

int threads_of(const Launch& launch) {
  unsigned threads = 1;
  for (size_t axis = 0; axis < 3; ++axis) threads *= launch.grid[axis] * launch.block[axis];
  return static_cast<int>(threads);
}

void run_on_host(const Launch& launch) {
  const std::string& kernel = launch.kernel;
  if (kernel == "advance") variable(launch, "total") += variable(launch, "step");
  if (launch.parameters.empty()) return;

  int* data = parameter<int*>(launch, 0);
  if (kernel.starts_with("count_")) {
    *data += threads_of(launch);
  } else if (kernel == "report") {
    *data = std::stoi(launch.target.substr(launch.target.find('_') + 1));
  } else if (kernel == "reverse") {
    std::reverse(data, data + parameter<int>(launch, 8));
  } else if (kernel == "multiply_add") {
    for (int i = 0; i < std::min(threads_of(launch), parameter<int>(launch, 24)); ++i)
      data[i] =
          static_cast<int>(data[i] * parameter<long long>(launch, 16) + parameter<char>(launch, 8));
  } else if (kernel == "ranks") {
    for (unsigned i = 0; i < launch.grid[0]; ++i)
      data[i] = static_cast<int>(launch.cluster[0] * 100 + i % launch.cluster[0]);
  } else if (kernel.starts_with("_Z4fillILi2E")) {
    data[0] = static_cast<int>(parameter<long long>(launch, 16));
    data[1] = data[0] + parameter<char>(launch, 8);
  }
}

[[gnu::constructor]] void install() {
  if (std::getenv("KIT_KERNELS_ON_HOST")) cubinet::sim::set_executor(run_on_host);
}

}  // namespace
