// Follows names from the kernels until nothing is added.
//
// A name in kept code keeps the declarations that a lookup from there could find. A class is kept
// without the members that nothing names, and a host function without its body:
//
//   struct Box {
//     int size;                                    // stays, as every field does
//     __device__ int get() { return size; }        // stays: `k` calls a `get`
//     void print() { std::cout << size; }          // goes, and so <iostream> is not reached
//   };
//   __global__ void k(Box b, int* p) { *p = b.get(); }
//
// Names cannot decide what C++ uses, so the result is a guess that the compiler must confirm.
#pragma once

#include "compile/slice/keep_rules.h"

namespace cubinet::compile {

struct KeptDeclaration {
  const Declaration* declaration = nullptr;
  // The token, in the project's own code or of a root, that led here.
  uint32_t cause = 0;
  uint32_t tokens = 0;
  bool is_live = false;  // as against kept only for its errors and warnings
};

struct Reached {
  std::vector<KeptDeclaration> declarations;  // at namespace scope, in order
  std::vector<Span> holes;           // the members and bodies within those that are left out
  std::vector<uint32_t> cut_bodies;  // the start of each hole that needs a `;`
};

// The declarations that hold one of `tokens` are roots too.
Reached reach(const Outline& outline, Breadth breadth, const std::set<uint32_t>& tokens = {});

}  // namespace cubinet::compile
