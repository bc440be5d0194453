// A tensor map as the simulated driver makes it, for tests of the emulator that have no driver.
#pragma once

#include <algorithm>
#include <array>

#include "tensor_map.h"

namespace cubinet::test {

// Of one matrix, in swizzled boxes of `box_lines` lines of 128 bytes.
inline sim::TensorMap panel_map(const void* address, int element_bytes, int lines, int columns,
                                int line_bytes, int box_lines) {
  sim::TensorMap map{};
  map.magic = sim::TensorMap::valid;
  map.rank = 4;
  map.element_bytes = element_bytes;
  map.swizzle_bytes = 128;
  map.address = address;
  map.strides[0] = line_bytes;
  std::ranges::copy(std::array{columns, lines, 1, 1}, map.extents);
  std::ranges::copy(std::array{128 / element_bytes, box_lines, 1, 1}, map.box);
  std::ranges::fill(map.element_strides, 1);
  return map;
}

}  // namespace cubinet::test
