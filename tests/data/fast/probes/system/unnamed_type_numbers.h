#pragma once

namespace lib {
struct Outer {
  using Spare = struct {
    int a;
  }*;
  enum { first };
  enum { second = 2 };
};
enum { unused };
enum { used_later = 5 };
template <class T>
__device__ __noinline__ int widen(T t, int x) {
  return t * x;
}
}  // namespace lib
