// Tells libraries, which are sliced as finely as we can, from the project's own code, which is
// small, stays wherever there is doubt, and is all seen by some witness.
//
// A library is a large folder named `include`, as the toolkit's, PyTorch's and CUTLASS's are,
// whether it is given with `-I` or `-isystem`. All other system headers count as one such folder.
#pragma once

#include "compile/slice/declarator.h"

namespace cubinet::compile {

inline constexpr size_t fewest_tokens_of_a_library = 20'000;

void mark_libraries(const TokenizedSource& source, std::vector<Declaration>& declarations);

}  // namespace cubinet::compile
