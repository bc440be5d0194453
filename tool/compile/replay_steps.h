// The steps that preprocess in `fast` mode. The first records what the headers give, or recalls
// that. After an edit to the source alone, a second runs the preprocessor on the source's own
// lines. If that run fails or has anything to say, a third reads the headers after all.
//
// Most targets get their first recording from another target's (derived_targets.h).
#pragma once

#include "compile/compilation.h"

namespace cubinet::compile {

// Gives each step a rule, if this source and this host compiler allow a replay. The output's blank
// lines and line markers may then differ from nvcc's.
void replay_headers(std::vector<Step*> preprocessors, const Compilation& compilation);

}  // namespace cubinet::compile
