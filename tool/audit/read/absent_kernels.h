// Finds the kernels that host code asks for, and that no image has.
//
//   #if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
//   void run(float* p) { gemm<<<1, 32>>>(p); }      // `gemm` is a template
//   #endif
//
// If nvcc built this for sm_80 too, the host registers `gemm<float>` by name, and still does once
// nvprune has left only sm_75. If nvcc built it for sm_75 alone, nothing is registered, and the
// launch goes to a wrapper that passes a null kernel. That wrapper shows only as a symbol, so not
// in code that is optimised or stripped.
#pragma once

#include "audit/read/locate.h"

namespace cubinet::audit {

// Adds them to a module that their host code registers. Call once the images are open.
// Throws FormatError.
void add_kernels_only_on_host(LocatedFile& file);

}  // namespace cubinet::audit
