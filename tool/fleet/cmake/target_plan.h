// Plans an existing CMake target: its ordinary sources, each declared source, and its device link.
#pragma once

#include <vector>

#include "fleet/cmake/request.h"
#include "toolkit/toolkit.h"

namespace cubinet::fleet {

struct SourcePlan {
  DeclaredSource source;
  std::vector<Target> targets;  // none if no pool meets the requirement
};

struct TargetPlan {
  std::vector<Pool> pools;
  bool is_narrowed = false;     // to the request's pool, which a fleet need not have
  std::vector<Target> targets;  // of every source that is not declared
  std::vector<SourcePlan> sources;
  std::vector<Target> link_targets;
  // Empty if the project picks its own, which only the check after linking can then judge.
  std::optional<Compression> compression;
  std::vector<Diagnostic> diagnostics;  // warnings and notes
};

// Throws Error for every pool that cannot be served.
TargetPlan plan_target(const TargetRequest& request, const toolkit::Toolkit& toolkit);

}  // namespace cubinet::fleet
