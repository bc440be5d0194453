#include "bundle/build/shard.h"

#include <set>

#include "util/text.h"

namespace cubinet::bundle {

ShardChoice parse_shard(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    const ShardChoice shard{whole_number(text.substr(0, slash)).value_or(0),
                            whole_number(text.substr(slash + 1)).value_or(0)};
    if (shard.index >= 1 && shard.index <= shard.count) return shard;
  }
  misuse(fmt::format("`--shard {}` names no shard", text),
         "give I/N, with I from 1 to N, as in `--shard 1/4`");
}

std::vector<Share> shares_of(const fleet::BundlePlan& plan, bool scan, const ShardChoice& shard) {
  std::vector<Share> shares;
  size_t dealt = 0;
  for (const fleet::ModulePlan& module : plan.modules) {
    for (const fleet::VariantPlan& variant : module.variants) {
      // A cubin and the PTX of its own architecture come from one run of cicc.
      std::set<Target> architectures;
      for (const Target& target : variant.targets) architectures.insert(target.as(ImageKind::ptx));
      const bool is_scanned = scan && !variant.config.prebuilt;
      const size_t pieces = architectures.size() + (is_scanned ? 1 : 0);
      // Each variant starts one piece later, or a shard could get the slowest target of them all.
      const auto is_ours = [&, turn = shares.size()](size_t piece) {
        return (dealt + (piece + turn) % pieces) % shard.count == shard.index - 1;
      };

      Share& share = shares.emplace_back();
      for (const Target& target : variant.targets) {
        const size_t piece =
            std::distance(architectures.begin(), architectures.find(target.as(ImageKind::ptx)));
        (is_ours(piece) ? share.targets : share.left_out).push_back(target);
      }
      share.scans = is_scanned && is_ours(pieces - 1);
      dealt += pieces;
    }
  }
  return shares;
}

}  // namespace cubinet::bundle
