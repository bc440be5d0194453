#pragma once

namespace lib {
struct Any {
  template <class T>
  __device__ operator T() const {
    return 1;
  }
};
using Count = int;
template <>
inline __device__ Any::operator Count() const {
  return 2;
}
}  // namespace lib
