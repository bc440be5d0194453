// The steps of cicc in `fast` mode. One target is the witness. Each of the others is compiled from
// the narrowest slice that a witness vouches for, or else whole.
#pragma once

#include "compile/compilation.h"

namespace cubinet::compile {

// Gives each step a rule.
void slice_targets(Step& witness, const std::vector<Step*>& others, const Compilation& compilation);

}  // namespace cubinet::compile
