// Puts what a release has lost into words, and holds that against the policy.
#pragma once

#include <string>
#include <vector>

#include "audit/judge/diff.h"

namespace cubinet::audit {

// Adds to the result's findings and status. Pools and packages that have lost the same share one.
void report_losses(const std::vector<PackageChange>& changes, const CheckPolicy& policy,
                   DiffResult& result);

}  // namespace cubinet::audit
