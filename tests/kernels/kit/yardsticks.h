// What the kernels are measured against besides NVIDIA's libraries: the card's peak rates, a loop
// on the CPU, and attention that is not fused.
#pragma once

#include "kit/card.h"
#include "kit/rivals.h"

namespace cubinet::checks {

void time_yardsticks(Card& card, int size);

// Two GEMMs and a softmax, with all of the scores in memory between them. For f16.
Work unfused(const reference::Kernels& kernels, const reference::Attention& attention);

}  // namespace cubinet::checks
