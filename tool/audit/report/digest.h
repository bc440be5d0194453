// Merges findings that are alike. A package may hold one library built ten ways, or a thousand
// cubins built alike, and a driver that is too old is so for every package.
#pragma once

#include <vector>

#include "audit/judge/check.h"
#include "audit/report/report.h"

namespace cubinet::audit {

// A complete digest merges nothing, and lists each finding's kernels.
std::vector<Diagnostic> digest_findings(const CheckResult& result, Length length);

}  // namespace cubinet::audit
