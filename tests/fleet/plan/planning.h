// Shorthand for the tests of planning.
#pragma once

#include "fleet/plan/plan.h"
#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {

inline toolkit::Toolkit toolkit(std::string_view version) {
  return toolkit::find_toolkit(nvcc(version));
}

inline std::string names_of(const std::vector<Target>& targets) {
  std::string names;
  for (const Target& target : targets) names += to_string(target) + ' ';
  return std::string(trim(names));
}

inline std::string rendered(const std::vector<Diagnostic>& diagnostics) {
  return Error(diagnostics).what();
}

}  // namespace cubinet::test
