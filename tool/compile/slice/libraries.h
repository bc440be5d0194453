// Tells libraries, which are sliced as finely as we can, from the project's own code, which is
// small and stays wherever there is doubt.
//
// A library is a system header, a header of the toolkit, or a large folder named `include`.
// PyTorch and CUTLASS are of the last kind, since they are usually given with `-I`.
#pragma once

#include "compile/slice/declarator.h"

namespace cubinet::compile {

void mark_libraries(const TokenizedSource& source, std::vector<Declaration>& declarations);

}  // namespace cubinet::compile
