#pragma once

namespace lib {
struct Handle {
  int v;
  Handle& operator=(const Handle&);
};
static __device__ Handle shared_handle;
}  // namespace lib
