// Sums up, in a line for each, what installed packages lack on some pools.
//
// Most guarded kernels are no loss: they are variants of a kernel that works, or code for older
// GPUs. What is left are whole families, such as FlashAttention's on a T4, and those are named.
#pragma once

#include <string>
#include <vector>

#include "audit/judge/check.h"

namespace cubinet::audit {

// Whether the finding is one that the lines stand for.
bool is_gap(const Finding& finding, const CheckResult& result);

std::vector<std::string> describe_gaps(const CheckResult& result);

}  // namespace cubinet::audit
