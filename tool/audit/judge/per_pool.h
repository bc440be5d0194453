// The files of `prune --per-pool` are alternatives: a GPU uses only the one that the runtime's
// search of their folder would open, and the others do not count against it.
#pragma once

#include <set>

#include "audit/read/inventory.h"

namespace cubinet::audit {

// Whether it is a bundle for one pool, under the name `BUNDLE.POOL.cubinet`.
bool is_per_pool_file(const FoundFile& file);

std::set<const FoundFile*> files_passed_over(const Inventory& inventory, const Device& device);

}  // namespace cubinet::audit
