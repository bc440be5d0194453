// Compiles a target other than the witness: from the narrowest slice that the witness vouches for,
// or else whole.
#pragma once

#include "compile/witness.h"

namespace cubinet::compile {

std::optional<ActionResult> compile_from_slice(const Step& step, Graph& graph,
                                               const Witness& witness,
                                               const Compilation& compilation);

}  // namespace cubinet::compile
