#include "plan/coverage.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/gpu.h"
#include "core/selection.h"
#include "support/text.h"

namespace cubinet {

std::string CodeNeeds::obstacle(int sm) const {
  if (!has_features(sm)) return "requires " + to_string(*requirement);
  for (const LaunchNeeds& launch : launches) {
    const Judgement judgement = judge_launch_needs({.launch = launch}, Device{sm});
    if (judgement.fit != Fit::no) continue;
    if (judgement.reason == Reason::needs_clusters)
      return fmt::format("launches in clusters, which sm_{} lacks", sm);
    return fmt::format("needs {} bytes of shared memory, more than sm_{} gives a block",
                       launch.shared_memory, sm);
  }
  return {};
}

std::vector<int> find_gaps(const std::vector<Target>& targets, int oldest, const CodeNeeds& needs) {
  std::vector<int> gaps;
  for (const Generation& gpu : known_generations()) {
    const auto serves = [&](const Target& target) {
      return judge_target(target, Device{gpu.sm}).fit == Fit::yes;
    };
    if (gpu.sm >= oldest && gpu.sm == current_sm(gpu.sm) && needs.admits(gpu.sm) &&
        std::ranges::none_of(targets, serves))
      gaps.push_back(gpu.sm);
  }
  return gaps;
}

std::string list_capabilities(const std::vector<int>& sms) {
  std::vector<std::string> names(sms.size());
  std::ranges::transform(sms, names.begin(), capability_name);
  return list_in_words(names);
}

}  // namespace cubinet
