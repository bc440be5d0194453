#include "bundle/build/target_probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bundle/codes.h"
#include "compile/cache/file_identity.h"
#include "compile/codes.h"
#include "formats/ptx_lines.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// Later errors of a front end often only follow from the first.
constexpr size_t most_front_end_errors = 3;

bool belongs_to(const toolkit::Toolkit& toolkit, const fs::path& file) {
  std::error_code ignored;
  const std::string top = fs::weakly_canonical(toolkit.bin / "..", ignored) / "";
  const std::string path = fs::weakly_canonical(file, ignored);
  return path.starts_with(top) && contains(path.substr(top.size() - 1), "/include/");
}

std::string to_location(const formats::SourceLine& place) {
  return fmt::format("{}:{}", fs::path(place.file).lexically_normal().native(), place.line);
}

compile::CompileJob with_line_numbers(compile::CompileJob job, const Target& target) {
  std::erase_if(job.arguments, [](const std::string& argument) {
    return argument == "-fatbin" || argument.starts_with("-gencode=");
  });
  const std::string name = to_string(target.as(ImageKind::ptx));
  job.arguments.insert(job.arguments.begin(),
                       {"-ptx", "-lineinfo", fmt::format("-gencode=arch={0},code={0}", name)});
  job.mode = compile::Mode::exact;
  job.skips_ptx_check = true;
  job.on_stage = nullptr;
  return job;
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
      toolkit_(toolkit),
      pipeline_(pipeline) {
  pipeline.add(with_line_numbers(job, target), [this](const compile::CompileResult& result) {
    if (result.not_understood)
      lines_.push_back({.code = code::plain_nvcc,
                        .problem = fmt::format("`{}` was not tried for {}: {}", config_.source,
                                               to_string(target_), *result.not_understood),
                        .severity = Severity::warning});
    else if (result.status != 0)
      read_front_end_errors(result.messages);
    else
      read_ptxas_errors(result.product, assemble(result.product));
  });
}

std::string TargetProbe::assemble(std::string_view ptx) const {
  const fs::path ptxas = toolkit_.bin / "ptxas";
  const std::string target = to_string(target_);
  const Digest tool = compile::file_digest(ptxas, pipeline_.store()).value_or(Digest());
  const Digest key = Hasher().add("probe 1").add(tool).add(target).add(digest_of(ptx)).finish();
  if (auto errors = pipeline_.store().get(key)) return std::move(*errors);

  const TemporaryDirectory scratch;
  write_file(scratch / "probe.ptx", ptx, AtomicFile::Durability::quick);
  const compile::Budget::Lease lease(pipeline_.budget());
  const Outcome outcome = run(
      {{ptxas, "-arch=" + target, "-O0", "probe.ptx", "-o", "probe.cubin"}, {}, scratch.path()});
  if (outcome.ok() || contains(outcome.err, "aborted due to errors"))
    pipeline_.store().put(key, outcome.err);
  return outcome.err;
}

// `ptxas probe.ptx, line 70; error   : Feature 'elect' requires .target sm_90 or higher`
void TargetProbe::read_ptxas_errors(std::string_view ptx, std::string_view errors) {
  constexpr std::string_view prefix = "ptxas probe.ptx, line ";
  if (!contains(errors, prefix)) return;
  const formats::PtxLines table(ptx);
  std::set<std::string> reported;
  for (const std::string_view error : lines(errors)) {
    if (!error.starts_with(prefix) || !contains(error, "; error") ||
        (!contains(error, "requires .target") && !contains(error, "not supported on .target")))
      continue;
    auto origins = table.source_of(number_at_start(error.substr(prefix.size())).value_or(0));
    for (formats::SourceLine& origin : origins) origin.file = job_.root / origin.file;
    const auto own = std::ranges::find_if(origins, [&](const formats::SourceLine& place) {
      return !belongs_to(toolkit_, place.file);
    });
    if (own == origins.end() || !reported.insert(to_location(*own)).second) continue;
    Diagnostic found =
        finding(own == origins.begin() ? "an instruction" : "a call", to_location(*own),
                "ptxas: " + std::string(error.substr(error.find(": ") + 2)));
    for (auto caller = own + 1; caller != origins.end(); ++caller)
      found.notes.push_back("called from " + to_location(*caller));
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
  return {.code = code::needs_newer_target,
          .problem = fmt::format("`{}` declares {}, but has {} that {} does not support",
                                 config_.source, required ? to_string(*required) : "no requirement",
                                 what, to_string(target_)),
          .location = std::move(location),
          .notes = {std::string(evidence)},
          .helps = {"set `requires` in its [[module]] to what it needs, or guard it with "
                    "`#if __CUDA_ARCH__ >= NN0`"},
          .severity = Severity::warning};
}

}  // namespace cubinet::bundle
