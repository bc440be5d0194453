// Cuts a preprocessed source down to its *slice*: the declarations that its kernels reach.
//
// cicc runs once for each target, and spends most of that time on headers and host code that no
// kernel uses. Host code matters only for the instances of kernel templates that it asks for, and
// one run on the whole source has named those. So the slice asks for them itself:
//
//   template <int N> __global__ void k() {}       template <int N> __global__ void k() {}
//   void run(at::Tensor t) { k<3><<<1, 1>>>(); }  void use(void** p) { *p = (void*)k<3>; }
//
// A real parser would cost more than it saves, so the work is done on tokens:
//
//   tokens, brackets      split the text and pair its brackets
//   outline, declarator   cut it into declarations, and find what each declares
//   libraries             tell the project's own code from the rest
//   mentions, namespaces  say where each name is looked up
//   keep_rules            say what is a root, and what waits for a class
//   reachability          follow mentions from the kernels until nothing is added
//
// A slice may be wrong. witness.h says how it is checked before it is used.
#pragma once

#include "compile/slice/reachability.h"
#include "toolkit/launch_stubs.h"
#include "util/hash.h"

namespace cubinet::compile {

struct Slice {
  std::string text;  // each declaration keeps its file, line and column
  size_t tokens = 0;
  size_t tokens_of_whole = 0;
  // Of the project's own code, but for device code that no kernel reaches. A witness speaks only
  // for targets that have the same.
  Digest own_code;

  // A name or the like, with the libraries' tokens that were first reached through it.
  struct Cause {
    std::string what;
    std::string place;  // `k.cu:12`, or empty
    size_t tokens = 0;
  };
  std::vector<Cause> causes;  // the heaviest few
};

// Throws CannotSlice.
Slice slice_source(std::string_view preprocessed,
                   const std::vector<toolkit::Registration>& registrations, Breadth breadth);

// A narrow slice with no instances, and with the declarations that hold these tokens.
std::string slice_around(const Outline& outline, const std::set<uint32_t>& tokens);

}  // namespace cubinet::compile
