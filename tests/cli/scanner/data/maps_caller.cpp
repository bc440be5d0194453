// Prints a tensor map, and then launches that are given it. With REAL, it is a CUtensorMap.
#include <cstdio>

#include "ops.cubinet.hpp"

#ifdef REAL
#include "maps.h"
using Map = CUtensorMap;
#else
using Map = cubinet::TensorMap;
#endif

void print_launches();

int main() {
  const cubinet::TensorMap made = ops::bundle().tensor_map(
      cubinet::TiledTensor(CUBINET_ELEMENT_F16, reinterpret_cast<void*>(0x1100))
          .extents({128, 100})
          .strides({256})
          .box({64, 8})
          .swizzle(128));
  for (size_t i = 0; i < sizeof made; ++i)
    std::printf("%02x", reinterpret_cast<const unsigned char*>(&made)[i]);
  std::puts("");

  const Map map = made;
  const auto one = cubinet::Launch().grid(1).block(1);
  ops::first(one, map, 1);
  ops::second(1, 1, nullptr, 1, map);
  ops::Operands operands{2, {map}};
  operands.maps[1] = map;
  ops::copied(one, 1, operands);
  ops::pointed(1, 1, nullptr, reinterpret_cast<const Map*>(0x2200), reinterpret_cast<Map*>(0x3300));
  ops::either(one, map);
#ifdef REAL
  ops::either(one, Unnamed{7});
  Shared operand{};
  operand.tag = 2;
  operand.map = made;
  ops::shared(one, 1, operand);
  ops::overloaded(one, static_cast<const Map*>(nullptr));
#endif
  print_launches();
}
