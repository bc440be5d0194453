#pragma once

namespace lib {
template <class T>
struct Guard {
  T* p;
  __device__ ~Guard();
};
template <class T>
__device__ Guard<T>::~Guard() {
  *p = 1;
}
template <>
inline __device__ Guard<int>::~Guard() {
  *p = 2;
}
}  // namespace lib
