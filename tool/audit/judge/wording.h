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

// "torch 2.8.0: ", to put before a file's name; or nothing.
std::string label_of(const FoundFile& file);
// "pool `t4` (T4, sm_75)", or "pools `t4` and `l4`"
std::string name_pools(const std::vector<size_t>& pools, const CheckResult& result);

// Fills in the diagnostic of a finding that has kernels or an obstacle.
void describe_finding(Finding& finding, const CheckResult& result);

}  // namespace cubinet::audit
