#pragma once

namespace lib {
struct Options;
template <class T = char>
struct Box {
  T v;
  __device__ Box(...) {}
};
Box(const Options*, int = 0) -> Box<long>;
}  // namespace lib
