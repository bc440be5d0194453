// Chooses where `prune` writes, and refuses a place that would cost the user something.
#pragma once

#include "audit/prune/request.h"

namespace cubinet::audit {

struct Destination {
  fs::path path;  // empty for the input's own place
  fleet::Fleet fleet;
};

// One, or one for each pool. Throws Error.
std::vector<Destination> choose_destinations(const PruneRequest& request);

}  // namespace cubinet::audit
