#include "bundle/build/failure_causes.h"

#include <algorithm>
#include <set>

#include "bundle/build/missing_features.h"
#include "bundle/codes.h"
#include "toolkit/host_limits.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// An unrolled loop can hold thousands of the same instruction.
constexpr size_t most_complaints_shown = 8;

// Empty if the source no longer compiles that far.
std::string ptx_with_lines(const compile::CompileJob& whole, const Target& target,
                           const toolkit::Toolkit& toolkit, compile::Pipeline& pipeline) {
  compile::CompileJob job = job_with_line_numbers(whole, target);
  compile::CompileResult result;
  pipeline.add(job, [&](compile::CompileResult done) { result = std::move(done); });
  pipeline.run();
  if (!result.not_understood) return result.product;
  // From compute_90 on, nvcc has ptxas check even bare PTX; asked for its version, it does not.
  job.arguments.insert(job.arguments.begin(), "-Xptxas=--version");
  return run_plain_nvcc(job, toolkit, pipeline.executor()).product;
}

std::string from_here(const formats::SourceLine& place) {
  const fs::path relative = fs::path(place.file).lexically_relative(fs::current_path());
  return fmt::format("{}:{}", *relative.begin() == ".." ? place.file : relative.native(),
                     place.line);
}

std::string reach_of(const Target& requirement) {
  constexpr std::string_view endings[] = {" and later", " and its family", ""};
  return to_string(requirement) + std::string(endings[static_cast<size_t>(requirement.suffix)]);
}

std::string guard_for(const Target& requirement) {
  if (requirement.suffix == Suffix::none)
    return fmt::format("#if __CUDA_ARCH__ >= {}0", requirement.sm);
  if (requirement.suffix == Suffix::arch)
    return fmt::format("#ifdef __CUDA_ARCH_FEAT_SM{}_ALL", requirement.sm);
  return fmt::format("#if __CUDA_ARCH_FAMILY_SPECIFIC__ >= {}0 && __CUDA_ARCH__ < {}00",
                     requirement.sm, requirement.sm / 10 + 1);
}

void advise(Diagnostic& diagnostic, const std::vector<Target>& requirements,
            const fleet::VariantConfig& config, const toolkit::Toolkit& toolkit) {
  if (requirements.empty()) {
    diagnostic.notes.push_back(
        fmt::format("no `requires` fits: ptxas {} takes this code for no target, or only for "
                    "older ones",
                    toolkit.version));
    diagnostic.helps = {
        "replace a removed instruction; put those of different GPUs in a variant each"};
    return;
  }
  const std::vector<std::string> reaches = transformed(requirements, reach_of);
  diagnostic.notes.push_back(
      fmt::format("ptxas {} accepts it for {}", toolkit.version, join(reaches, ", ")));
  diagnostic.helps = {
      fmt::format("declare `requires = \"{}\"` in the [[module]] of `{}`{}, and give other GPUs a "
                  "variant of their own, or set `optional = true`",
                  requirements[0], config.source,
                  config.location.empty() ? " in a cubinet.toml" : " (" + config.location + ")"),
      fmt::format("or put the instruction under `{}`, with other code under `#else`",
                  guard_for(requirements[0]))};
}

void name_lines(Diagnostic& diagnostic, const std::vector<MissingFeature>& features,
                const Target& target, const fleet::VariantConfig& config) {
  const std::vector<formats::SourceLine>& first = features[0].lines;
  if (!first.empty()) diagnostic.location = from_here(first[0]);
  for (size_t i = 1; i < first.size(); ++i)
    diagnostic.notes.push_back("inlined at " + from_here(first[i]));
  diagnostic.output.clear();
  std::set<std::string> shown;
  for (const MissingFeature& feature : features) {
    const std::string line =
        fmt::format("{}: {}\n", feature.lines.empty() ? config.source : from_here(feature.lines[0]),
                    feature.words);
    if (shown.size() < most_complaints_shown && shown.insert(line).second)
      diagnostic.output += line;
  }
  if (diagnostic.code == code::compile_failed) {
    diagnostic.code = code::missing_feature;
    diagnostic.problem =
        fmt::format("`{}` uses an instruction that {} lacks", config.source, target);
  }
}

// The flags that choose nvcc's host compiler.
Arguments ccbin_flags(const fleet::VariantConfig& config, const BuildSettings& settings) {
  Arguments flags;
  if (!settings.host_compiler.empty()) flags = {"-ccbin", settings.host_compiler};
  for (const toolkit::NvccArgument& argument : toolkit::parse_nvcc_arguments(config.flags))
    if (argument.kind == toolkit::OptionKind::host_compiler) append(flags, argument.words);
  return flags;
}

}  // namespace

Diagnostic find_cause(Diagnostic failure, std::string_view failed_target,
                      const fleet::VariantPlan& variant, const compile::CompileJob& job,
                      const BuildSettings& settings, compile::Pipeline& pipeline) {
  if (!toolkit::read_host_limits(failure.output).empty()) {
    toolkit::HostFit host = toolkit::judge_host_compiler(
        settings.toolkit, ccbin_flags(variant.config, settings), settings.directory);
    if (!host.problem) return failure;
    host.problem->output = text_after(failure.output, "-- ");
    return *host.problem;
  }
  if (!complains_of_a_feature(failure.output)) return failure;

  std::vector<Target> suspects = variant.targets;
  if (const auto target = parse_target(failed_target)) suspects = {*target};
  if (failure.code == code::invalid_ptx)
    std::erase_if(suspects, [&](const Target& target) {
      return std::ranges::count(variant.targets, target.as(ImageKind::cubin)) != 0;
    });
  const Ptxas ptxas{settings.toolkit, pipeline.executor(), variant.config.source};
  for (const Target& target : suspects) {
    const std::string ptx = ptx_with_lines(job, target, settings.toolkit, pipeline);
    if (ptx.empty()) break;
    const std::vector<MissingFeature> features = missing_features(ptx, target, ptxas, job.root);
    if (features.empty()) continue;
    name_lines(failure, features, target, variant.config);
    advise(failure, requirements_for(features, ptx, ptxas), variant.config, settings.toolkit);
    break;
  }
  return failure;
}

}  // namespace cubinet::bundle
