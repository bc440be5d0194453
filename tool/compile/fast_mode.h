// `fast` mode, as a rewrite of the plan. It gives a rule to the steps of each tool:
//
//   the preprocessor  replays recorded headers                          replay_steps.h
//                     and reads them for only one target                derived_targets.h
//   cudafe++          is spared after an edit to device code            host_code.h
//   cicc              sees the whole source for one target              witness.h
//                     and a slice for the others                        slice_steps.h
//   ptxas             assembles the kernels that have changed           kernel_assembly.h
//
// Each target has a run of cicc, even where the text is the same: the optimiser depends on the
// target, for one in how far it unrolls loops under `__launch_bounds__`.
#pragma once

#include "compile/compilation.h"

namespace cubinet::compile {

void rewrite_for_fast_mode(std::vector<Step>& steps, const Compilation& compilation);

// The preprocessed source, among the inputs of cudafe++ or cicc.
const std::string& source_of(const toolkit::Stage& stage);

// Adds to a count under "fast mode".
void count_in_fast_mode(const Compilation& compilation, std::string_view what, size_t amount = 1);

}  // namespace cubinet::compile
