// What a shard tells `merge`, beyond its manifest: enough to prove that the shards belong
// together, and to run the checks that no single shard can. `merge` needs no sources and no
// toolkit.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bundle/typed/matched_kernels.h"

namespace cubinet::bundle {

struct ShardRecord {
  struct VariantPart {
    std::vector<std::string> targets;        // of all shards, in the bundle's order
    std::vector<std::string> named_kernels;  // those that have launch needs of their own
    std::vector<SharedView> views;           // only in the shard that scanned it
  };

  // All that the shards of one build agree on, by a phrase such as "the toolkit".
  std::map<std::string, std::string> settings;
  // The digest of each file that this shard's compiles read, by its path from the root.
  std::map<std::string, std::string> files;
  bool scanned = false;
  std::vector<VariantPart> variants;  // in the manifest's order
};

std::string write_shard_record(const ShardRecord& record);
// Throws std::exception.
ShardRecord read_shard_record(std::string_view text);

}  // namespace cubinet::bundle
