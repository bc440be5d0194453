// Finds the files that `--exclude` protects. A file is protected under all of its names, since
// replacing it by one would change it for the others too.
#pragma once

#include <set>

#include "audit/prune/request.h"

namespace cubinet::audit {

// A glob matches a name, a whole path, or a path from the input or an archive's top. A folder
// protects all that is in it. Throws Error for a glob that matches nothing.
std::set<const FoundFile*> find_excluded(const Inventory& inventory, const PruneRequest& request);

}  // namespace cubinet::audit
