// Sorts the inputs of `merge` into whole builds: a bundle is one, and so are all the shards of one.
#pragma once

#include <deque>
#include <optional>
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
