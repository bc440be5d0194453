#pragma once

namespace lib {
constexpr int cell = 9;
struct Word {
  union {
    int cell;
    char bytes[8];
  };
  __device__ int get() const { return cell; }
};
}  // namespace lib
