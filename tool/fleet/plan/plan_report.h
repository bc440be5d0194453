// Plans as `cubinet plan` shows them.
#pragma once

#include <string>
#include <vector>

#include "fleet/plan/bundle_plan.h"
#include "fleet/plan/plan.h"

namespace cubinet::fleet {

std::string render_plan(const Plan& plan, const toolkit::Toolkit& toolkit);
std::string render_plan(const BundlePlan& plan, const toolkit::Toolkit& toolkit);

void print_plan_json(const Plan& plan, const toolkit::Toolkit& toolkit);
void print_plan_json(const BundlePlan& plan, const toolkit::Toolkit& toolkit);

// Where another tool's list cannot say exactly what was planned.
std::vector<Diagnostic> cmake_caveats(const std::vector<Target>& targets);
std::vector<Diagnostic> torch_caveats(const std::vector<Target>& targets);

}  // namespace cubinet::fleet
