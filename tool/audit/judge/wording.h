// Puts findings into words: the file, the kernels, the cause and the fix.
//
// A finding can be about ten thousand kernels, so everything here counts and groups,
// and names only the most common few.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "audit/judge/check.h"

namespace cubinet::audit {

// "`gemm<...>` (120), `scale` and 14 more"
std::string name_kernels(const std::vector<std::string_view>& symbols);
// `550`, or `CUDA 13.9` if no known branch has that level.
std::string driver_name(Version cuda);

// Fills in the diagnostic of a finding that has kernels.
void describe_finding(Finding& finding, const CheckResult& result);

}  // namespace cubinet::audit
