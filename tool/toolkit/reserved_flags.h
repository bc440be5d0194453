// Refuses the nvcc flags that would overrule a plan: those that pick targets,
// phases, outputs or compression.
#pragma once

#include <string>
#include <vector>

#include "util/mistakes.h"

namespace cubinet::toolkit {

// `locations` has one entry for each flag, or none.
void check_flags(const std::vector<std::string>& flags, const std::vector<std::string>& locations,
                 Mistakes& mistakes);

}  // namespace cubinet::toolkit
