// Runs a kernel's own source on the host, with a fiber for each thread of a block.
//
// It takes the schedule that is hardest on the kernel. A warp runs alone until it must wait, and a
// lane until the warp's next exchange. Shared memory starts as NaNs. An asynchronous copy spoils
// its destination at once and lands only at its wait; wgmma sees only what has been fenced, and its
// sums arrive only at its wait. So a missing barrier, wait or fence changes the numbers. A block in
// which no thread can move is a fault. None of this says anything about speed.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "instructions.h"

namespace cubinet::emulator {

// Of warps within a block, and of lanes within a warp.
enum class Order { forward, backward, shuffled };

struct Schedule {
  Order order = Order::forward;
  std::string
      skipped;  // a barrier, arrival, wait or fence to leave out, as an entry of `Report::sites`
};

struct Shape {
  Index grid;
  unsigned threads = 0;
  unsigned dynamic_shared = 0;
  unsigned static_shared = 0;
  unsigned registers = 0;  // of each thread, when the block starts
  int sm = 90;             // whose tensor cores do the arithmetic
};

struct Report {
  std::set<std::string> sites;  // those that were met: "gemm/sm80.cu:24"
  std::string fault;            // what a GPU would trap on, hang on or leave undefined
  uint64_t wide_bytes = 0;      // read from global memory by 16-byte instructions or TMA
  uint64_t bank_conflicts = 0;  // of ldmatrix
};

// One launch at a time in a process. A fault ends it.
Report run(const Shape& shape, const Schedule& schedule, const std::function<void()>& kernel);

}  // namespace cubinet::emulator
