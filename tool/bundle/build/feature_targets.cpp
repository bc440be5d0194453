#include "bundle/build/feature_targets.h"

#include <algorithm>
#include <set>

#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// ptxas checks features as it parses. A syntax error at the very end keeps it from going
// on to optimise, which can take minutes for each target.
std::string probe_text(std::string_view ptx, const Target& target) {
  std::string text;
  for (const std::string_view line : lines(ptx)) {
    text += line.starts_with(".target ") ? ".target " + to_string(target) : std::string(line);
    text += '\n';
  }
  return text + ".stop\n";
}

// Whether `requires = requirement` admits a target.
bool admits(const Target& requirement, const Target& target) {
  return target.suffix >= requirement.suffix && meets(target.sm, requirement);
}

}  // namespace

bool complains_of_a_feature(std::string_view ptxas_output) {
  return contains(ptxas_output, "not supported on .target") ||
         contains(ptxas_output, "requires .target");
}

std::vector<FeatureComplaint> missing_features(std::string_view ptx, const Target& target,
                                               const toolkit::Toolkit& toolkit) {
  const Target cubin = target.as(ImageKind::cubin);
  const TemporaryDirectory scratch;
  write_file(scratch / "probe.ptx", probe_text(ptx, cubin), AtomicFile::Durability::quick);
  const Outcome outcome =
      run({{toolkit.bin / "ptxas", "-arch=" + to_string(cubin), "probe.ptx"}, {}, scratch.path()});
  std::vector<FeatureComplaint> complaints;
  for (const std::string_view line : lines(outcome.err))
    if (const auto number = number_at_start(text_after(line, ", line "));
        number && complains_of_a_feature(line) && contains(line, "; error"))
      complaints.push_back({static_cast<size_t>(*number), std::string(text_after(line, " : "))});
  return complaints;
}

std::vector<Target> requirements_for(const std::vector<FeatureComplaint>& complaints,
                                     std::string_view ptx, const toolkit::Toolkit& toolkit) {
  std::set<size_t> doubted;
  for (const FeatureComplaint& complaint : complaints) doubted.insert(complaint.line);
  std::vector<Target> targets = toolkit.targets;
  std::ranges::stable_sort(targets, {}, &Target::suffix);
  std::vector<std::vector<FeatureComplaint>> answers(targets.size());
  parallel_for(targets.size(),
               [&](size_t i) { answers[i] = missing_features(ptx, targets[i], toolkit); });

  std::vector<Target> lacking;
  for (size_t i = 0; i < targets.size(); ++i)
    if (std::ranges::any_of(answers[i], [&](auto& other) { return doubted.contains(other.line); }))
      lacking.push_back(targets[i]);
  std::vector<Target> requirements;
  for (const Target& candidate : targets)
    if (std::ranges::none_of(lacking, [&](auto& other) { return admits(candidate, other); }) &&
        std::ranges::none_of(requirements, [&](auto& wider) { return admits(wider, candidate); }))
      requirements.push_back(candidate);
  return requirements;
}

}  // namespace cubinet::bundle
