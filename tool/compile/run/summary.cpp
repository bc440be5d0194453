#include "compile/run/summary.h"

#include <algorithm>
#include <cmath>

#include "compile/codes.h"
#include "fleet/plan/coverage.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using Result = JournalEntry::Result;

constexpr size_t most_files_named = 3;

// CMake and Meson try the compiler out in these.
bool is_compiler_check(const JournalEntry& entry) {
  return std::ranges::any_of(Arguments{"/CMakeScratch/", "/CMakeTmp/", "/CompilerIdCUDA/",
                                       "/CMakeCUDACompilerABI.cu", "/meson-private/"},
                             [&](const std::string& part) { return contains(entry.source, part); });
}

std::string duration_in_words(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{:.1f} s", seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string render_totals(const std::vector<JournalEntry>& entries) {
  const auto count = [&](Result result) {
    return std::ranges::count(entries, result, &JournalEntry::result);
  };
  std::vector<std::string> parts{count_of(count(Result::hit), "hit")};
  for (const auto& [result, words] : {std::pair(Result::compiled, "compiled"),
                                      {Result::failed, "failed"},
                                      {Result::not_cached, "not cached"}})
    if (count(result) > 0) parts.push_back(fmt::format("{} {}", count(result), words));
  double saved = 0;
  for (const JournalEntry& entry : entries) saved += entry.seconds_saved;
  return fmt::format("cubinet: {}: {}; {} of CPU time saved\n",
                     count_of(entries.size(), "CUDA compile"), join(parts, ", "),
                     duration_in_words(saved));
}

std::optional<Diagnostic> warn_of_missed_pools(const toolkit::RequestedTargets& requested,
                                               const std::vector<std::string>& files,
                                               const std::vector<fleet::Pool>& pools,
                                               const std::vector<Target>& planned) {
  const auto& [options, makes_ptx] = requested;
  Diagnostic warning{.code = code::targets_miss_pool,
                     .notes = {"sources: " + list_in_words(files, most_files_named)},
                     .helps = {"remove the build's own targets, or give it those of `cubinet plan`",
                               "in a CMake project, cubinet_project replaces them"},
                     .severity = Severity::warning};
  const std::string compiles = count_of(files.size(), "compile");
  if (options.empty()) {
    warning.problem = compiles + " could not take the plan's targets, and got nvcc's default";
    warning.helps = {
        "name the targets in the build: `-cubin` takes only one, and `-dlto` must "
        "compile apart from the link"};
    return warning;
  }
  std::vector<Target> targets;
  try {
    // The device link makes machine code of LTO code.
    targets = fleet::parse_architectures(replace_all(options, "lto_", "sm_")).targets;
  } catch (const Error& error) {
    warning.problem = fmt::format("{} kept `{}`, which may miss a pool", compiles, options);
    warning.notes.push_back(error.diagnostics().front().problem);
    return warning;
  }
  std::vector<std::string> missed;
  std::vector<std::string> jit_only;
  for (const fleet::Pool& pool : pools) {
    if (serves(targets, ImageKind::cubin, pool)) continue;
    if (!serves(targets, ImageKind::ptx, pool))
      missed.push_back(describe(pool));
    else if (serves(planned, ImageKind::cubin, pool) && !makes_ptx)
      jit_only.push_back(describe(pool));
  }
  if (missed.empty() && jit_only.empty()) return std::nullopt;
  std::vector<std::string> losses;
  if (!missed.empty()) losses.push_back("miss " + list_in_words(missed));
  if (!jit_only.empty()) losses.push_back("leave only PTX for " + list_in_words(jit_only));
  warning.problem = fmt::format("the build's own targets {}", join(losses, ", and "));
  warning.notes.insert(warning.notes.begin(), fmt::format("{} had `{}`", compiles, options));
  return warning;
}

Diagnostic warn_of_no_compiles(size_t compiler_checks) {
  Diagnostic warning{
      .code = code::no_compiles,
      .problem = "no CUDA compile came through cubinet",
      .helps = {"if the build was only configured, or was up to date, there is nothing to do",
                "otherwise it has its own path to nvcc: configure a new build folder under "
                "`cubinet run`, or put `cubinet-launch` before that path"},
      .severity = Severity::warning};
  if (compiler_checks > 0)
    warning.notes = {"the build tool only tried the compiler out, " +
                     count_of(compiler_checks, "time")};
  return warning;
}

}  // namespace

RunSummary summarise_run(std::vector<JournalEntry> entries, const std::vector<fleet::Pool>& pools,
                         const std::vector<Target>& planned) {
  const size_t compiler_checks = std::erase_if(entries, is_compiler_check);
  if (entries.empty()) return {.warnings = {warn_of_no_compiles(compiler_checks)}};

  std::map<std::string, std::vector<std::string>> by_reason;
  std::map<toolkit::RequestedTargets, std::vector<std::string>> by_targets;
  for (const JournalEntry& entry : entries) {
    const std::string name = fs::path(entry.source).filename();
    if (entry.result == Result::not_cached) by_reason[entry.reason].push_back(name);
    if (entry.targets && !pools.empty()) by_targets[*entry.targets].push_back(name);
  }
  RunSummary summary{render_totals(entries)};
  for (const auto& [reason, files] : by_reason)
    summary.text += printable(fmt::format("cubinet: not cached: {}: {}", reason,
                                          list_in_words(files, most_files_named))) +
                    '\n';
  for (const auto& [requested, files] : by_targets)
    if (auto warning = warn_of_missed_pools(requested, files, pools, planned))
      summary.warnings.push_back(std::move(*warning));
  return summary;
}

}  // namespace cubinet::compile
