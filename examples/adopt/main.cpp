#include <cstdio>
#include <cubinet/cubinet.hpp>

#include "sum.h"

int main() try {
  constexpr int device = 0;
  cubinet::check_process(device);

  auto* sum = sum_anywhere;
#if SOLVER_HAS_SUM_HOPPER_CU
  if (cubinet::is_usable("sum_hopper.cu", device)) sum = sum_on_hopper;
#endif
  std::printf("using the %s kernel\n", sum == sum_anywhere ? "portable" : "Hopper");
  std::printf("1 + ... + 1000 = %u\n", sum(1000));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
