#include "bundle/build/target_probe.h"

#include <algorithm>
#include <set>

#include "bundle/codes.h"
#include "compile/codes.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// Later errors of a front end often only follow from the first.
constexpr size_t most_front_end_errors = 3;

std::string to_location(const formats::SourceLine& place) {
  return fmt::format("{}:{}", fs::path(place.file).lexically_normal(), place.line);
}

}  // namespace

std::optional<Target> unproven_target(const fleet::VariantPlan& variant,
                                      const toolkit::Toolkit& toolkit) {
  const std::optional<Target>& required = variant.config.requirement;
  if (!required) return std::nullopt;
  const auto oldest = std::ranges::find_if(toolkit.targets, [&](const Target& target) {
    return target.suffix == required->suffix && meets(target.sm, *required);
  });
  if (oldest == toolkit.targets.end() || std::ranges::any_of(variant.targets, [&](auto& built) {
        return built.as(ImageKind::cubin) == *oldest;
      }))
    return std::nullopt;
  return *oldest;
}

TargetProbe::TargetProbe(const fleet::VariantConfig& config, const compile::CompileJob& job,
                         const Target& target, const toolkit::Toolkit& toolkit,
                         compile::Pipeline& pipeline)
    : config_(config),
      job_(job),
      target_(target.as(ImageKind::cubin)),
      ptxas_{toolkit, pipeline.executor(), config.source} {
  pipeline.add(job_with_line_numbers(job, target), [this](const compile::CompileResult& result) {
    if (result.not_understood)
      lines_.push_back(
          as_warning({.code = code::plain_nvcc,
                      .problem = fmt::format("`{}` was not tried for {}: {}", config_.source,
                                             target_, *result.not_understood)}));
    else if (result.status != 0)
      read_front_end_errors(result.messages);
    else
      report(missing_features(result.product, target_, ptxas_, job_.root));
  });
}

void TargetProbe::report(const std::vector<MissingFeature>& features) {
  std::set<std::string> reported;
  for (const auto& [ptx_line, words, lines, is_in_toolkit] : features) {
    if (lines.empty() || !reported.insert(to_location(lines[0])).second) continue;
    Diagnostic found = finding(is_in_toolkit ? "a call" : "an instruction", to_location(lines[0]),
                               "ptxas: " + words);
    for (size_t i = 1; i < lines.size(); ++i)
      found.notes.push_back("called from " + to_location(lines[i]));
    instructions_.push_back(std::move(found));
  }
}

// `k.cu(3): error: identifier "__reduce_add_sync" is undefined`
void TargetProbe::read_front_end_errors(const std::vector<std::string>& messages) {
  constexpr std::string_view marker = "): error: ";
  const std::string text = join(messages, "\n");
  for (const std::string_view error : lines(text)) {
    const size_t close = error.find(marker);
    const size_t open = error.rfind('(', close);
    if (close == std::string_view::npos || open == std::string_view::npos) continue;
    const formats::SourceLine place{job_.directory / error.substr(0, open),
                                    number_at_start(error.substr(open + 1)).value_or(0)};
    if (lines_.size() < most_front_end_errors)
      lines_.push_back(finding("a line", to_location(place),
                               "nvcc: " + std::string(error.substr(close + marker.size()))));
  }
}

Diagnostic TargetProbe::finding(std::string_view what, std::string location,
                                std::string_view evidence) const {
  const std::optional<Target>& required = config_.requirement;
  return as_warning(
      {.code = code::needs_newer_target,
       .problem =
           fmt::format("`{}` declares {}, but has {} that {} does not support", config_.source,
                       required ? to_string(*required) : "no requirement", what, target_),
       .location = std::move(location),
       .notes = {std::string(evidence)},
       .helps = {"set `requires` in its [[module]] to what it needs, or guard it with "
                 "`#if __CUDA_ARCH__ >= NN0`"}});
}

}  // namespace cubinet::bundle
