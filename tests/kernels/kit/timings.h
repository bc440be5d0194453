// Times the reference kernels beside their rivals, with a step for each problem and variant.
//
// A wrong result fails its step, and is given no time. A missed goal is no failure.
#pragma once

#include "kit/rates.h"
#include "kit/workload.h"

namespace cubinet::checks {

// Returns the speed once a sample of the results has proved right.
Rate time_alone(const reference::Kernels& kernels, const Problem& problem);

void time_built_in(Card& card, const reference::Kernels& built_in, int size);

// Whatever the `others` reach that the built-in bundle does not.
void time_older(Card& card, const reference::Kernels& built_in,
                const std::vector<reference::Kernels>& others, int size);

}  // namespace cubinet::checks
