#pragma once

namespace lib {
struct Node {
  int v;
  __device__ static void* operator new(size_t n) { return malloc(n + 64); }
  __device__ static void operator delete(void* p) { free(p); }
};
}  // namespace lib
