#pragma once

namespace lib {
struct Base {
  __device__ virtual int id() const { return 1; }
};
template <class T>
struct Leaf : Base {
  __device__ int id() const { return 2; }
};
template <>
inline __device__ int Leaf<int>::id() const {
  return 3;
}
}  // namespace lib
