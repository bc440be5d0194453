// Decides which gaps in a file look guarded: host code probably keeps the GPU away from them.
//
// No binary shows its guards. But a release that was made for a GPU has machine code for it, or
// PTX for most of its kernels, and one that was not has next to nothing. On an H100:
//
//   the file's modules                        finding
//   170 x [50 70 80 90], 2 x [50 60]          it serves the GPU, so the two are a guarded gap
//   146 x [75 86 +PTX], 184 x [86]            it serves the GPU by JIT
//   1 x [80 +PTX], 900 x [70 80]              it does not: most of it stops short of the GPU
//   5 x [90a], 900 x [80 100]                 nor does this: its general code skips the GPU
//
// The same evidence fits a source that its author forgot to build for the GPU. So only the
// consumer's view takes it for an answer. The strict one sets apart the plainest cases, modules for
// one generation, and fails those too.
#pragma once

#include <vector>

#include "audit/judge/policy.h"
#include "audit/judge/verdict.h"

namespace cubinet::audit {

// Sets `guarded` on the choices and their stubs. In the consumer's view, also drops the modules
// that the file compiles or links on demand, and returns false if the file as good as fails.
bool mark_guarded(const FoundFile& file, View view, int sm, std::vector<Choice>& choices);

}  // namespace cubinet::audit
