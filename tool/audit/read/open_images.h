// Expands the images that a question needs, and records their toolkits and kernels.
#pragma once

#include <functional>

#include "audit/read/inputs.h"
#include "audit/read/locate.h"

namespace cubinet::audit {

// An image that cannot be read becomes a flaw of the file. `progress` gets the number
// of modules done, from any thread. Throws LimitExceeded.
void open_images(LocatedFile& file, const ReadOptions& options, ExpansionBudget& budget,
                 const std::function<void(size_t)>& progress);

}  // namespace cubinet::audit
