// The steps that preprocess in `fast` mode. The first records what the headers give, or recalls
// that. After an edit to the source alone, a second runs the preprocessor on the source's own
// lines. If that run fails or has anything to say, a third reads the headers after all.
#pragma once

#include "compile/compilation.h"

namespace cubinet::compile {

// The output's blank lines and line markers may differ from nvcc's. Empty if this source or
// this host compiler allows no replay.
Rule replaying_headers(const toolkit::Stage& preprocessor, const Compilation& compilation);

}  // namespace cubinet::compile
