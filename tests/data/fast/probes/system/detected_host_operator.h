#pragma once

namespace lib {
struct Item {};
template <class A, class B>
int operator%(A, B) {
  return 1;
}
}  // namespace lib
