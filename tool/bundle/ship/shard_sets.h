// Sorts the inputs of `merge` into whole builds: a bundle is one, and so are all the shards of one.
//
// Shards are built on machines that never talk, so one from last week's commit looks like any
// other. Each therefore records the settings of the whole build, with a digest of every source,
// and shards are grouped by that record. A stale shard 2 of 3 makes two groups, {1, 3} and {2}.
// Neither is whole, so the merge is refused, and the records say what differs.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "bundle/typed/matched_kernels.h"
#include "formats/bundle/bundle_file.h"

namespace cubinet::bundle {

struct StoredImage {
  const formats::BundleFile* file = nullptr;
  const Image* image = nullptr;
};

struct WholeVariant {
  const Variant* described = nullptr;  // its own images may be only some
  std::vector<StoredImage> images;
  std::vector<std::string> named_kernels;
  std::vector<SharedView> views;
};

struct WholeBuild {
  const formats::BundleFile* file = nullptr;  // the bundle, or its first shard
  std::vector<WholeVariant> variants;         // in the order of that file's manifest
  bool scanned = false;
};

// Throws Error with Exit::finding for a shard that is missing, repeated or of another build.
std::vector<WholeBuild> find_whole_builds(const std::deque<formats::BundleFile>& files);

// "`ops.cubinet`"
std::string quoted_name(const formats::BundleFile& file);

}  // namespace cubinet::bundle
