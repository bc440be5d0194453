// Cuts a preprocessed source down to its *slice*: the declarations that device code can reach.
//
// cicc runs once for each target, and on a small file spends most of its time parsing headers that
// no kernel uses. The slice is quicker to compile. It is also a better cache key, because comments
// and most host code are not in it.
//
//   __device__ inline int twice(int x) { return 2 * x; }  // stays: `k` mentions it
//   __device__ inline int half(int x) { return x / 2; }   // goes
//   __global__ void k(int* p) { *p = twice(*p); }         // stays: it is a kernel
//   int main() { puts("hello"); }                         // goes, and so does <stdio.h>
//
// A real parser would cost more than it saves, so the work is done on tokens:
//
//   tokens, brackets     split the text and pair its brackets
//   outline, declarator  cut it into declarations, and find the names that each may declare
//   file_kinds           tell the user's code from the standard library's and the toolkit's
//   keep_rules           say which mentions make each declaration matter
//   instantiators        find the host code that decides which kernel templates are compiled
//   reachability         follow mentions from the kernels until nothing is added
//
// Why this is safe: declarations are kept or dropped whole, and never changed, except that one
// whose users were dropped is marked `unused`. Keeping too much only costs time, so whatever is in
// doubt stays. Dropping something that is needed nearly always makes cicc fail or warn, and the
// caller then compiles the whole source. The danger that remains is in dropping one of several
// overloads or specialisations, where C++ quietly takes the next best. So all declarations of a
// name stay together, with the exception that keep_rules.h describes. This is still a heuristic:
// docs/fast-mode.md lists the known gaps, and `verify` mode checks a project against them.
#pragma once

#include "compile/slice/tokens.h"
#include "util/hash.h"

namespace cubinet::compile {

struct SlicedSource {
  std::string text;            // each declaration keeps its file, line and column
  Digest tokens;               // of the text, without positions or layout
  bool asks_position = false;  // as `__builtin_LINE` does, so that the tokens are not all
  bool is_whole = false;       // no declaration was dropped
};

// Files under `toolkit_folder` count as system headers. Throws CannotSlice.
SlicedSource slice_source(std::string_view preprocessed, std::string_view toolkit_folder);

}  // namespace cubinet::compile
