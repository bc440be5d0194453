// Decides which declarations can affect device code.
//
//   int width(int);                           // stays, as an overload of a name in use
//   __device__ inline int width(float);       // stays
//   __device__ inline int height(float);      // goes
//   __global__ void k(int* p) { *p = width(1.0f); }
//
// Kernels, device variables, external device functions and the code that instantiates
// kernels are kept, and so is every declaration of every name that something kept
// mentions. Names are compared without scopes or types, so overloads stay together.
// Dropping the only declaration of a name makes cicc fail, which is noticed. The danger
// is in dropping one of several, where C++ quietly takes the next best.
#pragma once

#include <vector>

#include "compile/slice/outline.h"

namespace cubinet::compile {

// One flag for each declaration. Throws CannotSlice.
std::vector<bool> reachable_declarations(const TokenizedSource& source, const Brackets& brackets,
                                         const Outline& outline);

}  // namespace cubinet::compile
