// Reads a rewritten binary back, and proves that every pool runs what it ran before.
//
// It takes from the rewriter only the blobs' order and which cubins are new. All else is read from
// the two files:
//  - every reference leads to the same module as before;
//  - each pool's driver picks the same bytes from it, or a new cubin with all of the PTX's kernels;
//  - the loader maps each section as its header says, and host code and data have not changed.
#pragma once

#include "audit/rewrite/rewrite.h"

namespace cubinet::audit {

// The output is wrong. what() is a clause about it.
class Disproved : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws Disproved, or FormatError for an image of the input that turns out to be damaged.
void prove(Contents input, Contents output, const Rewrite& rewrite, const Fitting& fitting);

}  // namespace cubinet::audit
