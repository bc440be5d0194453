// Compares two builds of one variant, which must be interchangeable once they are merged.
#pragma once

#include "bundle/ship/shard_sets.h"

namespace cubinet::bundle {

// An error for each C++ kernel whose parameter types differ, and a warning if macros do.
std::vector<Diagnostic> disagreements(const WholeVariant& a, const WholeVariant& b);

}  // namespace cubinet::bundle
