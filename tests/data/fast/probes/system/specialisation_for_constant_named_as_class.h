#pragma once

namespace other {
struct width {};
}  // namespace other
namespace lib {
constexpr int width = 4;
template <int N>
struct Tile {
  static constexpr int rows = 1;
};
template <>
struct Tile<width> {
  static constexpr int rows = 2;
};
}  // namespace lib
