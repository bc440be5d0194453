// Runs a program that may never end.
//
// The tool's run() trusts a program to close its pipes and to die. One that waits for a hung GPU
// may do neither: it can ignore SIGTERM, and inside the kernel's driver it outlasts even SIGKILL.
// So here the output goes to a file, the program's whole process group is killed, and nothing waits
// long for it to go.
#pragma once

#include <chrono>

#include "util/process.h"

namespace cubinet::kit {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct LimitedRun {
  std::optional<Ending> ending;  // none if the time ran out
  std::string output;            // of both streams; only the start, if there is a flood
  Seconds duration{};
};

// The program's TMPDIR is a folder that is removed afterwards. Throws Interrupted.
LimitedRun run_for_at_most(Seconds limit, Invocation invocation);

}  // namespace cubinet::kit
