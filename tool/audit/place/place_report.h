// A placement as a table, as one scheduler's constraint, or as JSON with all of them.
#pragma once

#include "audit/place/schedulers.h"

namespace cubinet::audit {

struct PlaceReport {
  Exit status = Exit::fine;
  std::string text;
  Json json;
  std::vector<Diagnostic> diagnostics;
};

// A scheduler must have a constraint only if the format is one of its own.
PlaceReport report_placement(const Placement& placement, const PlaceOptions& options);

}  // namespace cubinet::audit
