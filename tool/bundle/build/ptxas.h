// Runs ptxas on PTX that is no stage of nvcc's plan, through the executor.
#pragma once

#include "compile/executor.h"
#include "toolkit/toolkit.h"

namespace cubinet::bundle {

struct Ptxas {
  const toolkit::Toolkit& toolkit;
  compile::Executor& executor;
  std::string source;  // that the PTX came from

  // The one output is the cubin. Messages call the input `fallback.ptx`.
  compile::ActionResult assemble(std::string ptx, const Target& target,
                                 const Arguments& options = {}) const;
};

// Whether ptxas has found fault with the text, as against failing for want of memory or space.
bool is_refusal(const Outcome& ptxas);

}  // namespace cubinet::bundle
