#include "fleet/plan/coverage.h"

#include <algorithm>

#include "core/gpu.h"
#include "core/selection.h"
#include "fleet/codes.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {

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

bool serves(const std::vector<Target>& targets, ImageKind kind, const Pool& pool) {
  return std::ranges::any_of(targets, [&](const Target& target) {
    return target.kind == kind && judge_target(target, pool.device()).fit != Fit::no;
  });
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

std::optional<Diagnostic> describe_gaps(const std::vector<Target>& list,
                                        const std::string& location) {
  int below = std::ranges::min(list, {}, &Target::sm).sm;
  const std::vector<int> gaps = find_gaps(list, below, {});
  const bool serves_future = std::ranges::any_of(list, [](const Target& target) {
    return target.kind == ImageKind::ptx && target.suffix == Suffix::none;
  });
  if (gaps.empty() && serves_future) return std::nullopt;

  std::vector<std::string> missed;
  if (!gaps.empty()) missed.push_back("compute capability " + list_capabilities(gaps));
  if (!serves_future) missed.emplace_back("future GPUs");
  for (const Target& target : list)
    if (gaps.empty() || target.sm <= gaps.front()) below = std::max(below, target.sm);
  const bool only_tegra =
      serves_future && std::ranges::all_of(gaps, [](int sm) { return find_generation(sm)->tegra; });
  return Diagnostic{
      .code = code::uncovered_gpus,
      .problem = "the architecture list has no image for " + join(missed, ", nor for "),
      .location = location,
      .helps = {fmt::format("if they matter, add compute_{} PTX: `{}-virtual` or `{}+PTX`", below,
                            below, capability_name(below))},
      .severity = only_tegra ? Severity::note : Severity::warning};
}

std::string list_capabilities(const std::vector<int>& sms) {
  return list_in_words(transformed(sms, capability_name));
}

}  // namespace cubinet::fleet
