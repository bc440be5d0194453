// Decides what a kernel does, as far as telling a stub from real code needs.
//
// The problem: a guard on the target leaves a kernel that loads and launches, and does no work.
//
//   __global__ void gemm(float* c) {
//   #if __CUDA_ARCH__ >= 900
//     ...                            // sm_90: STG ... EXIT, which is `works`
//   #endif                           // sm_80: MOV, EXIT, which is `empty`
//   }
//
// Size does not tell the two apart: a failed assertion takes more code than a short, real kernel.
// So machine code and PTX are both decoded into the few steps below, and one walk follows every
// path from the entry, noting what it meets and how the paths end.
//
// The method is safe because a stub must be proved. `empty` and `prints` need every instruction on
// every path to be known as harmless, and `traps` and `asserts` need every path to end so. An
// instruction that a decoder does not know, a jump that it cannot follow or a walk that grows too
// long can only make the answer less certain. A new GPU may hide a stub, but gets no false one.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "formats/cubin.h"

namespace cubinet::audit {

enum class Body : uint8_t {
  absent,    // the image has no such kernel
  empty,     // it has no effect
  prints,    // it only prints
  traps,     // every path ends in a trap
  asserts,   // every path ends in a failed assertion or a trap
  unclear,   // none of these for certain
  may_work,  // it may have an effect
  works,     // it writes memory, or is far too long to be a stub
};

std::string_view to_string(Body body);
constexpr bool always_fails(Body body) { return body == Body::traps || body == Body::asserts; }

struct Address {
  uint32_t function = 0;
  uint32_t instruction = 0;
};

struct Step {
  enum class Kind {
    inert,    // changes only registers or the thread's own stack
    unclear,  // not known, but among the arithmetic opcodes
    effect,   // may have one, and goes on to the next instruction
    store,
    print,
    assertion,
    trap,
    exit,
    leave,   // returns from a function
    branch,  // to `target`
    call,    // of `target`
    rejoin,  // goes on at a address that an earlier conditional branch has named
    opaque,  // may go anywhere
  };

  Kind kind = Kind::opaque;
  bool conditional = false;
  Address target;
};

// What a call of a function that the image does not define amounts to.
Step::Kind external_call(std::string_view symbol);

class Program {
 public:
  virtual ~Program() = default;
  // Opaque for a address outside the code.
  virtual Step step(Address address) = 0;
};

Body classify(Program& program, Address entry);

// These visit each kernel of an image with the size of its code. They throw FormatError.
using KernelVisitor = std::function<void(std::string_view symbol, Body body, uint64_t size)>;
void classify_kernels(const formats::Cubin& cubin, const KernelVisitor& visit);
void classify_ptx_kernels(std::string_view text, const KernelVisitor& visit);

}  // namespace cubinet::audit
