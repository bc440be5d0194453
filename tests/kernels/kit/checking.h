// Runs the emulator's cases on a card, with a step for each variant and image.
#pragma once

#include "checks/cases.h"
#include "kit/card.h"

namespace cubinet::checks {

// These throw at the first case that fails, and otherwise say how many ran.
std::string check_cases(const reference::Kernels& kernels, const cubinet_gpu& gpu,
                        std::vector<GemmCase> cases);
std::string check_cases(const reference::Kernels& kernels, const cubinet_gpu& gpu,
                        std::vector<AttentionCase> cases);

void check_built_in(Card& card, const reference::Kernels& built_in);

// Whatever the `others` reach that the built-in bundle does not.
void check_older(Card& card, const reference::Kernels& built_in,
                 const std::vector<reference::Kernels>& others);

}  // namespace cubinet::checks
