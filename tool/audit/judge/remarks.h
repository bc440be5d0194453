// The findings that count against no pool: what was excused or assumed, and what cannot be seen.
#pragma once

#include <optional>
#include <vector>

#include "audit/judge/check.h"

namespace cubinet::audit {

std::vector<Finding> remarks_on(const CheckResult& result, const CheckPolicy& policy);

// What is out of the audit's sight, if anything.
std::optional<Diagnostic> note_on_scope(const CheckResult& result);

}  // namespace cubinet::audit
