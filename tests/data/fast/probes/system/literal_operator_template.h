#pragma once

namespace lib {
inline namespace literals {
template <char... C>
constexpr int operator""_n() {
  return 1;
}
constexpr int operator"" _n(unsigned long long) { return 2; }
}  // namespace literals
}  // namespace lib
