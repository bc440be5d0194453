// The results of `check` and `diff` as reports, and as JSON.
#pragma once

#include "audit/judge/diff.h"
#include "audit/report/report.h"
#include "util/json.h"

namespace cubinet::audit {

Report check_report(const CheckResult& result, Length length);
Json check_json(const CheckResult& result, Length length);

Report diff_report(const DiffResult& result, Length length);
Json diff_json(const DiffResult& result);

// Adds `least_cuda` and `least_driver`, which are null if not known.
void add_least_driver(Json& json, Version cuda);

}  // namespace cubinet::audit
