// Divides a build between machines that never talk to each other.
//
// The pieces of work are a variant's architectures, and its scan. They are dealt out like
// cards, so no shard has two more than another, and a slow source is spread over many.
// The answer depends on the plan alone.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "fleet/plan/bundle_plan.h"

namespace cubinet::bundle {

struct ShardChoice {
  uint32_t index = 1;  // from 1
  uint32_t count = 1;
};

// Reads `2/4`. Throws Error.
ShardChoice parse_shard(std::string_view text);

// What one shard does of one variant.
struct Share {
  std::vector<Target> targets;  // in the plan's order
  std::vector<Target> left_out;
  bool scans = false;
};

// One for each variant, in the plan's order.
std::vector<Share> shares_of(const fleet::BundlePlan& plan, bool scan, const ShardChoice& shard);

}  // namespace cubinet::bundle
