// `verify` mode, as a rewrite of the plan: `fast` mode's steps run as trials beside the exact
// ones, and further steps compare the two.
//
//   preprocess ─▶ k.ii ─────▶ cicc ────────────▶ k.ptx ───────┬─▶ ptxas ─▶ ...
//   replay ─────▶ fast.k.ii ─▶ cicc on a slice ─▶ fast.k.ptx ─┴─▶ compare
//
// The modes part at cudafe++, cicc and ptxas. The product is made from their files by the same
// commands, so it is enough to compare each file that a later stage reads. That holds for any form
// of fatbin, `--concat` included. PTX that only ptxas reads may differ if the cubins do not.
#pragma once

#include "compile/compilation.h"

namespace cubinet::compile {

// A step that finds a difference throws Error, naming the kernel or the section.
void rewrite_for_verify_mode(std::vector<Step>& steps, const Compilation& compilation);

}  // namespace cubinet::compile
