// Decides which images of a module a fleet needs, by asking runtime/core's selection.
#pragma once

#include <set>

#include "core/manifest.h"
#include "fleet/fleet.h"

namespace cubinet::bundle {

// Points into a manifest.
using ImageSet = std::set<const Image*>;

// Adds to `kept` what the pools need, so that with those images alone each pool gets the same
// image for every kernel, and still none where it had none. That holds for every driver that
// a pool may have: all, if it names none.
ImageSet needed_images(const Module& module, const std::vector<fleet::Pool>& pools,
                       ImageSet kept = {});

// Those, the targets that an architecture list names, and all PTX if it is asked for.
ImageSet kept_images(const Module& module, const fleet::Fleet& fleet, bool keep_ptx);

// The module with only those images, and without the variants that have none left.
Module with_only(const Module& module, const ImageSet& kept);
// The manifest with only its kept images, which still have their old places.
Manifest pruned_for(const Manifest& whole, const fleet::Fleet& fleet, bool keep_ptx);

}  // namespace cubinet::bundle
