// Cuts a bundle down to what a fleet needs, as one file or as one for each pool.
#pragma once

#include <vector>

#include "fleet/fleet.h"
#include "formats/bundle/bundle_file.h"

namespace cubinet::bundle {

struct PruneRequest {
  fleet::Fleet fleet;
  fs::path output;  // a folder if `per_pool`
  bool per_pool = false;
  bool keep_ptx = false;
  fs::path fleet_file;  // if there is one
};

struct PrunedBundle {
  fs::path path;
  Manifest manifest;
};

struct Pruning {
  std::vector<PrunedBundle> bundles;
  std::vector<Diagnostic> diagnostics;
};

// Throws an Error with Exit::finding, and writes nothing, if the bundle fails some pool.
Pruning prune_bundle(const formats::BundleFile& bundle, const PruneRequest& request);

}  // namespace cubinet::bundle
