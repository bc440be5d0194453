// Finds the lines of a source that a target lacks the features for, and the targets that have them.
//
// No table of instructions could keep up with the toolkit, or know which code is dead. So the
// source is compiled to PTX with line numbers, ptxas is asked, and each of its complaints is
// followed back through the inlining to the user's own line.
#pragma once

#include "bundle/build/ptxas.h"
#include "compile/job.h"
#include "formats/ptx_lines.h"

namespace cubinet::bundle {

bool complains_of_a_feature(std::string_view ptxas_output);

// From a variant's job, one whose product is such PTX for the target.
compile::CompileJob job_with_line_numbers(compile::CompileJob job, const Target& target);

struct MissingFeature {
  size_t ptx_line = 0;
  std::string words;  // `Feature 'cp.async' requires .target sm_80 or higher`
  // From the innermost line that is not the toolkit's to the kernel's own. Paths are absolute.
  std::vector<formats::SourceLine> lines;
  bool is_in_toolkit = false;  // so the first of those lines is a call
};

// `root` is the job's.
std::vector<MissingFeature> missing_features(std::string_view ptx, const Target& target,
                                             const Ptxas& ptxas, const fs::path& root);

// The fewest values for `requires` that name the targets which have all of these features.
// Empty if there is no such target.
std::vector<Target> requirements_for(const std::vector<MissingFeature>& features,
                                     std::string_view ptx, const Ptxas& ptxas);

}  // namespace cubinet::bundle
