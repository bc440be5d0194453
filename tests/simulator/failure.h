// How the simulator's insides refuse a call: they throw, and the entry point returns the code.
#pragma once

#include <string>

#include "simulator.h"

namespace cubinet::sim {

struct Failure {
  CUresult code;
  std::string log;  // for the caller's JIT error log
};

inline void require(bool condition, CUresult code = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Failure{code};
}

/// What a pointer argument points to.
template <typename T>
T& at(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace cubinet::sim
