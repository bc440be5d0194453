// Prunes the binaries in a wheel. Its other members are copied as they are, compressed bytes and
// times included, so the same input always gives the same wheel.
#pragma once

#include <span>

#include "audit/prune/binaries.h"

namespace cubinet::audit {

// `files` are the members that have device code. Throws Error.
Staged prune_wheel(const fs::path& wheel, std::span<const FoundFile* const> files,
                   BinaryPruner& pruner, const fs::path& destination);

}  // namespace cubinet::audit
