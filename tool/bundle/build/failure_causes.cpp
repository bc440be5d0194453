#include "bundle/build/failure_causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bundle/build/feature_targets.h"
#include "bundle/codes.h"
#include "formats/ptx_lines.h"
#include "toolkit/host_limits.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// An unrolled loop can hold thousands of the same instruction.
constexpr size_t most_lines_traced = 64;
constexpr size_t most_complaints_shown = 8;

// Empty if the source no longer compiles that far.
std::string ptx_with_lines(const Target& target, const fleet::ModulePlan& module,
                           fleet::VariantPlan variant, BuildSettings settings,
                           compile::Pipeline& pipeline) {
  variant.targets = {target.as(ImageKind::ptx)};
  // From compute_90 on, nvcc has ptxas check even bare PTX; asked for its version, it does not.
  variant.config.flags.insert(variant.config.flags.end(), {"-lineinfo", "-Xptxas=--version"});
  settings.mode = compile::Mode::exact;
  settings.root.clear();
  compile::CompileJob job = make_variant_job(module, variant, Compression::lz4, settings);
  *std::ranges::find(job.arguments, "-fatbin") = "-ptx";
  compile::CompileResult result;
  pipeline.add(job, [&](compile::CompileResult done) { result = std::move(done); });
  pipeline.run();
  return result.not_understood ? run_plain_nvcc(job, settings.toolkit).product : result.product;
}

// From the innermost line that is the user's to the kernel's own, as `file:line`.
std::vector<std::string> users_lines(std::string_view ptx, size_t number,
                                     const BuildSettings& settings) {
  std::vector<std::string> places;
  for (const auto& [file, line] : formats::PtxLines(ptx).source_of(number)) {
    const fs::path path = (settings.directory / file).lexically_normal();
    const fs::path from_here = path.lexically_relative(fs::current_path());
    const bool is_here = *from_here.begin() != "..";
    const fs::path toolkit = settings.toolkit.bin.parent_path();
    const bool is_toolkits = path.native().starts_with((toolkit / "include/").native()) ||
                             path.native().starts_with((toolkit / "targets/").native());
    if (!is_toolkits || !places.empty())
      places.push_back(fmt::format("{}:{}", (is_here ? from_here : path).string(), line));
  }
  return places;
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
                    to_string(toolkit.version)));
    diagnostic.helps = {
        "replace a removed instruction; put those of different GPUs in a variant each"};
    return;
  }
  std::vector<std::string> reaches;
  std::ranges::transform(requirements, std::back_inserter(reaches), reach_of);
  diagnostic.notes.push_back(
      fmt::format("ptxas {} accepts it for {}", to_string(toolkit.version), join(reaches, ", ")));
  diagnostic.helps = {
      fmt::format("declare `requires = \"{}\"` in the [[module]] of `{}`{}, and give other GPUs a "
                  "variant of their own, or set `optional = true`",
                  to_string(requirements[0]), config.source,
                  config.location.empty() ? " in a cubinet.toml" : " (" + config.location + ")"),
      fmt::format("or put the instruction under `{}`, with other code under `#else`",
                  guard_for(requirements[0]))};
}

// Returns false if the target has all that this PTX uses.
bool trace_feature(Diagnostic& diagnostic, std::string_view ptx, const Target& target,
                   const fleet::VariantConfig& config, const BuildSettings& settings) {
  const std::vector<FeatureComplaint> complaints = missing_features(ptx, target, settings.toolkit);
  if (complaints.empty()) return false;

  const std::vector<std::string> first = users_lines(ptx, complaints[0].line, settings);
  if (!first.empty()) diagnostic.location = first[0];
  for (size_t i = 1; i < first.size(); ++i) diagnostic.notes.push_back("inlined at " + first[i]);
  diagnostic.output.clear();
  std::set<std::string> shown;
  for (size_t i = 0; i < std::min(complaints.size(), most_lines_traced); ++i) {
    const auto places = users_lines(ptx, complaints[i].line, settings);
    const std::string line =
        fmt::format("{}: {}\n", places.empty() ? config.source : places[0], complaints[i].words);
    if (shown.size() < most_complaints_shown && shown.insert(line).second)
      diagnostic.output += line;
  }
  if (diagnostic.code == code::compile_failed) {
    diagnostic.code = code::missing_feature;
    diagnostic.problem =
        fmt::format("`{}` uses an instruction that {} lacks", config.source, to_string(target));
  }
  advise(diagnostic, requirements_for(complaints, ptx, settings.toolkit), config, settings.toolkit);
  return true;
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
                      const fleet::ModulePlan& module, const fleet::VariantPlan& variant,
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
  for (const Target& target : suspects) {
    const std::string ptx = ptx_with_lines(target, module, variant, settings, pipeline);
    if (ptx.empty() || trace_feature(failure, ptx, target, variant.config, settings)) break;
  }
  return failure;
}

}  // namespace cubinet::bundle
