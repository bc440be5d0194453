// Divides a module's kernels into groups that can be optimised apart.
//
//   k1 ─▶ scale() ◀─ k2     Each optimises its own copy of a small function: two groups.
//   k3 ─▶ tile    ◀─ k4     What becomes of a shared variable depends on both: one group.
#pragma once

#include "formats/bitcode/ir.h"

namespace cubinet::compile {

struct KernelGroup {
  std::vector<formats::IrId> kernels;
  std::vector<formats::IrId> globals;  // all that they reach, in an order that is theirs alone
  Digest digest;                       // of those globals, and of which of their parameters vary
  uint64_t weight = 0;                 // instructions, once every call is inlined
};

// what() is a reason, for the statistics.
class CannotSplice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The first group has no kernel. It has the variables that stay whether or not one uses them.
// Throws CannotSplice.
std::vector<KernelGroup> group_kernels(const formats::IrModule& module);

// The light groups that a run on `wanted` must take along, for the reason in shared_constants.h.
// Throws CannotSplice.
std::vector<size_t> find_companions(const formats::IrModule& module,
                                    const std::vector<KernelGroup>& groups,
                                    const std::vector<size_t>& wanted);

}  // namespace cubinet::compile
