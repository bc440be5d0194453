#include "audit/judge/losses.h"

#include <algorithm>
#include <map>

#include "audit/codes.h"
#include "audit/judge/wording.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

struct Loss {
  bool passes = false;  // first, so that errors come first
  Code code = code::internal;
  Verdict verdict = Verdict::fails;  // that `--allow` must name
  std::string what;
  std::string kernels;

  auto operator<=>(const Loss&) const = default;
};

std::string names_of(const std::vector<std::string_view>& kernels) {
  return kernels.empty() ? "" : name_kernels(kernels);
}

std::optional<Loss> loss_of_coverage(const PoolChange& change) {
  const bool worse = change.after > change.before;
  const bool is_unknown = change.after == Verdict::unknown;
  std::optional<Loss> loss;
  if (worse && change.after == Verdict::fails)
    loss = {false, code::coverage_lost, Verdict::fails, "nothing runs any more"};
  else if (!change.lost.empty())
    loss = {false, code::coverage_lost, is_unknown ? Verdict::unknown : Verdict::partial,
            count_of(change.lost.size(), "kernel") +
                (is_unknown ? " may no longer run" : " can no longer run"),
            names_of(change.lost)};
  else if (worse && (is_unknown || change.after == Verdict::partial))
    loss = {false, code::coverage_lost, change.after,
            fmt::format("the verdict falls from {} to {}", change.before, change.after)};
  if (!loss) return loss;
  if (change.has_dead_file) loss->verdict = Verdict::fails;
  if (!change.cuda_that_would_do.known()) return loss;
  const std::string driver = describe_driver_for(change.cuda_that_would_do);
  return Loss{false, code::newer_driver_needed, loss->verdict,
              is_unknown
                  ? fmt::format("{} before {}", loss->what, driver)
                  : fmt::format("the GPU is still supported, but only with {} or later", driver)};
}

std::vector<Loss> losses_of(const PoolChange& change) {
  std::vector<Loss> losses;
  const bool worse = change.after > change.before;
  const auto add = [&](Code code, Verdict verdict, const std::vector<std::string_view>& kernels,
                       std::string with_kernels, const char* without) {
    if (!kernels.empty())
      losses.push_back({false, code, verdict, std::move(with_kernels), names_of(kernels)});
    else if (worse && change.after == verdict && !change.is_accepted)
      losses.push_back({false, code, verdict, without});
  };
  if (const auto loss = loss_of_coverage(change); loss && !change.is_accepted)
    losses.push_back(*loss);
  add(code::native_became_jit, Verdict::jit, change.now_jit,
      count_of(change.now_jit.size(), "kernel") + " went from machine code to JIT",
      "new kernels need JIT");
  add(code::new_stubs, Verdict::stub, change.new_stubs,
      count_of(change.new_stubs.size(), "new stub kernel"), "new stub kernels");
  if (change.compares_drivers() && change.cuda_after > change.cuda_before)
    losses.push_back(
        {false, code::newer_driver_needed, Verdict::fails,
         fmt::format("the least driver rises from {} to {}", driver_name(change.cuda_before),
                     driver_name(change.cuda_after))});
  if (!change.now_guarded.empty())
    losses.push_back({true, code::coverage_lost, Verdict::partial,
                      count_of(change.now_guarded.size(), "kernel") +
                          " can no longer run, which looks deliberate",
                      names_of(change.now_guarded)});
  return losses;
}

struct Affected {
  std::vector<std::string> pools;
  std::vector<std::string> packages;
  std::set<std::string> files;
  const FoundFile* file = nullptr;
};

DiffFinding describe(const Loss& loss, const Affected& affected) {
  const std::string package = affected.packages[0].empty() ? "" : affected.packages[0] + ": ";
  Diagnostic diagnostic{
      .code = loss.code,
      .problem = fmt::format("{}on {}, {}", package, list_in_words(affected.pools), loss.what),
      .severity = loss.passes ? Severity::warning : Severity::error};
  if (!loss.kernels.empty()) diagnostic.notes = {"kernels: " + loss.kernels};
  if (!loss.kernels.empty() && !affected.files.empty())
    diagnostic.notes.push_back("coverage is lost in " +
                               list_in_words({affected.files.begin(), affected.files.end()}, 5));
  if (affected.packages.size() > 1)
    diagnostic.notes.push_back(
        "likewise " + list_in_words({affected.packages.begin() + 1, affected.packages.end()}, 3));
  return {std::move(diagnostic), affected.file, affected.pools};
}

}  // namespace

void report_losses(const std::vector<PackageChange>& changes, const CheckPolicy& policy,
                   DiffResult& result) {
  std::map<std::pair<Loss, std::vector<std::string>>, Affected> all;
  for (const PackageChange& package : changes) {
    std::map<Loss, Affected> own;
    for (const PoolChange& change : package.pools) {
      // A loss that no file explains is all of theirs.
      const auto& files = change.troubled_files.empty() ? package.files : change.troubled_files;
      for (Loss& loss : losses_of(change)) {
        loss.passes = loss.passes || std::ranges::all_of(files, [&](const FoundFile* file) {
                        return policy.allows(loss.verdict, *file, change.pool);
                      });
        Affected& affected = own[loss];
        affected.pools.push_back(change.pool.name);
        affected.file = *files.begin();
        affected.files.insert(change.troubled_names.begin(), change.troubled_names.end());
      }
    }
    for (const auto& [loss, affected] : own)
      all.try_emplace({loss, affected.pools}, affected)
          .first->second.packages.push_back(package.name);
  }
  for (const auto& [key, affected] : all) {
    result.findings.push_back(describe(key.first, affected));
    if (!key.first.passes) result.status = std::max(result.status, Exit::finding);
  }
}

}  // namespace cubinet::audit
