// Fits a binary, a wheel or a folder to a fleet.
#pragma once

#include "audit/prune/request.h"

namespace cubinet::audit {

// Each output appears whole and proved, or not at all. Throws Error.
Pruning prune(const PruneRequest& request);

std::string pruning_text(const Pruning& pruning, const PruneRequest& request, bool colour);
Json pruning_json(const Pruning& pruning, const PruneRequest& request);

}  // namespace cubinet::audit
