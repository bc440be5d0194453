// Asks ptxas which lines of some PTX a target lacks the features for, and which targets
// have them. No table of instructions is kept: it would be wrong by the next toolkit.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "toolkit/toolkit.h"

namespace cubinet::bundle {

bool complains_of_a_feature(std::string_view ptxas_output);

struct FeatureComplaint {
  size_t line = 0;    // of the PTX
  std::string words;  // `Feature 'cp.async' requires .target sm_80 or higher`
};

std::vector<FeatureComplaint> missing_features(std::string_view ptx, const Target& target,
                                               const toolkit::Toolkit& toolkit);

// The fewest values for `requires` that name the targets on which ptxas makes none of
// these complaints. Empty if there is no such target.
std::vector<Target> requirements_for(const std::vector<FeatureComplaint>& complaints,
                                     std::string_view ptx, const toolkit::Toolkit& toolkit);

}  // namespace cubinet::bundle
