#pragma once

namespace lib {
struct Pair {
  int a, b;
  template <int I>
  __device__ int get() const {
    return I == 0 ? b : a;
  }
};
}  // namespace lib
namespace std {
template <class T>
struct tuple_size;
template <size_t I, class T>
struct tuple_element;
template <>
struct tuple_size<lib::Pair> {
  static constexpr size_t value = 2;
};
template <size_t I>
struct tuple_element<I, lib::Pair> {
  using type = int;
};
}  // namespace std
