#include "bundle/build/missing_features.h"

#include <algorithm>
#include <set>

#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// ptxas checks features as it parses. A syntax error at the very end keeps it from going
// on to optimise, which can take minutes for each target.
std::vector<MissingFeature> ask_ptxas(std::string_view ptx, const Target& target,
                                      const Ptxas& ptxas) {
  const std::string directive = ".target " + to_string(target.as(ImageKind::cubin));
  std::string text;
  for (const std::string_view line : lines(ptx))
    text.append(line.starts_with(".target ") ? directive : line) += '\n';
  const std::string errors = ptxas.assemble(text + ".stop\n", target).err;

  // `ptxas k.ptx, line 70; error   : Feature 'elect' requires .target sm_90 or higher`
  std::vector<MissingFeature> features;
  for (const std::string_view line : lines(errors))
    if (const auto number = number_at_start(text_after(line, ", line "));
        number && complains_of_a_feature(line) && contains(line, "; error"))
      features.push_back({static_cast<size_t>(*number), std::string(text_after(line, " : "))});
  return features;
}

bool belongs_to(const toolkit::Toolkit& toolkit, const fs::path& file) {
  std::error_code ignored;
  const std::string top = fs::weakly_canonical(toolkit.bin / "..", ignored) / "";
  const std::string path = fs::weakly_canonical(file, ignored);
  return path.starts_with(top) && contains(path.substr(top.size() - 1), "/include/");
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

compile::CompileJob job_with_line_numbers(compile::CompileJob job, const Target& target) {
  std::erase_if(job.arguments, [](const std::string& argument) {
    return argument == "-fatbin" || argument.starts_with("-gencode=");
  });
  const std::string name = to_string(target.as(ImageKind::ptx));
  job.arguments.insert(job.arguments.begin(),
                       {"-ptx", "-lineinfo", fmt::format("-gencode=arch={0},code={0}", name)});
  job.mode = compile::Mode::exact;
  job.skips_ptx_check = true;
  return job;
}

std::vector<MissingFeature> missing_features(std::string_view ptx, const Target& target,
                                             const Ptxas& ptxas, const fs::path& root) {
  std::vector<MissingFeature> features = ask_ptxas(ptx, target, ptxas);
  if (features.empty()) return {};
  const formats::PtxLines table(ptx);
  for (MissingFeature& feature : features) {
    for (const auto& [file, line] : table.source_of(feature.ptx_line)) {
      if (feature.lines.empty() && belongs_to(ptxas.toolkit, root / file))
        feature.is_in_toolkit = true;
      else
        feature.lines.push_back({(root / file).lexically_normal(), line});
    }
  }
  return features;
}

std::vector<Target> requirements_for(const std::vector<MissingFeature>& features,
                                     std::string_view ptx, const Ptxas& ptxas) {
  std::set<size_t> doubted;
  for (const MissingFeature& feature : features) doubted.insert(feature.ptx_line);
  std::vector<Target> targets = ptxas.toolkit.targets;
  std::ranges::stable_sort(targets, {}, &Target::suffix);
  std::vector<std::vector<MissingFeature>> answers(targets.size());
  parallel_for(targets.size(), [&](size_t i) { answers[i] = ask_ptxas(ptx, targets[i], ptxas); });

  std::vector<Target> lacking;
  for (size_t i = 0; i < targets.size(); ++i)
    if (std::ranges::any_of(answers[i],
                            [&](auto& other) { return doubted.contains(other.ptx_line); }))
      lacking.push_back(targets[i]);
  std::vector<Target> requirements;
  for (const Target& candidate : targets)
    if (std::ranges::none_of(lacking, [&](auto& other) { return admits(candidate, other); }) &&
        std::ranges::none_of(requirements, [&](auto& wider) { return admits(wider, candidate); }))
      requirements.push_back(candidate);
  return requirements;
}

}  // namespace cubinet::bundle
