// Fills in the record that a shard carries for `merge`.
#pragma once

#include "bundle/build/variant_job.h"
#include "bundle/manifest/shard_record.h"

namespace cubinet::bundle {

// Without the files and the views, which differ between shards.
ShardRecord describe_build(const Manifest& manifest, const fleet::BundlePlan& plan,
                           const BuildSettings& settings);
void add_file(ShardRecord& record, const fs::path& file, const fs::path& root);
// Takes out the paths of this machine.
std::vector<SharedView> portable_views(std::vector<SharedView> views, const fs::path& root);

}  // namespace cubinet::bundle
