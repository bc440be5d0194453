// Reads PTX text, and plays the driver's JIT compiler with the real ptxas.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cubin.h"

namespace cubinet::sim {

struct Ptx {
  Target target;
  int version = 0;  // major * 10 + minor
  std::vector<std::string> kernels;
};

Ptx read_ptx(std::string_view text);

/// Results last for the process. Needs the driver's lock.
Cubin compile_ptx(const std::string& ptxas, const std::string& text, int device_sm);

}  // namespace cubinet::sim
