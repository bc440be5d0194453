#pragma once

namespace lib {
struct Base {
  __device__ virtual int id() const = 0;
};
struct Leaf : Base {
  __device__ int id() const { return 2; }
};
}  // namespace lib
