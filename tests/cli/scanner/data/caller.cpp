// Launches through the header on the simulated driver, and prints what the driver got.
// The header comes first: it must not need the definitions of the caller's types.
#include "ops.cubinet.hpp"

#include <cstdio>

#include "shared.h"

// The simulator's header needs CUDA's, so it is kept to another file.
void print_launches();

int main() {
  const auto one = cubinet::Launch().grid(1).block(1);
  float* floats = reinterpret_cast<float*>(0x1100);
  short* shorts = reinterpret_cast<short*>(0x2200);

  ops::gemm({2, 3}, 64, nullptr, floats, floats + 1, floats + 2, 7L);
  ops::plain(one, 'a', -2, 3);
  ops::internal(one);
  ops::hidden(one, true);
  ops::inside(one, 5);
  ops::nn::scale(one, 1.0f);
  ops::nn::v2::scale(one, 1.0);
  ops::fill<float, 2>(1, 1, nullptr, floats, 2);
  ops::fill(one, shorts, 9);
  ops::apply<ops::Relu, geo::Order::by_column, quick, true>(1, 1, nullptr, {});
  ops::own(1, 1, nullptr, 'b', {3, 4}, {{5, 6}}, geo::Order::by_column);
  static const Range range{1, 2.0};
  ops::from_c(1, 1, nullptr, range, quick, static_cast<const Range*>(nullptr));
  static ops::Node node;
  node.shape = {1, 2};
  node.gain = cubinet::Half::from_bits(0x3c00);
  node.tag[1][2] = 'z';
  ops::copied(one, node);
  ops::halves(one, nullptr, cubinet::Half::from_bits(0x4000),
              cubinet::Half2::from_bits(0x01020304));
  print_launches();
}
