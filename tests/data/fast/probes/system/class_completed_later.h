#pragma once

namespace lib {
struct Outer {
  struct Inner;
};
using Owner = Outer;
struct Owner::Inner {
  int v;
};
}  // namespace lib
