// Tries other tile sizes and stage counts for the Hopper kernels, with a step for each setting.
//
// A setting is a bundle called sweep-KIND-SETTING.cubinet, which on compute capability 9.0 sends
// BF16 problems of that KIND (`gemm`, `attention64` or `attention128`) to a kernel built with it.
// Each must pass the usual cases before it is timed, so a wrong setting cannot win.
#pragma once

#include "kit/card.h"

namespace cubinet::checks {

// Times the built-in setting of each kind too. Throws if a file is not named as above.
void sweep(Card& card, const reference::Kernels& built_in, const std::vector<std::string>& files,
           int size);

}  // namespace cubinet::checks
