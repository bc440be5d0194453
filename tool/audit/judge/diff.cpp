// The problem: a pool's verdict is too coarse to compare releases by. One that is `partial` in
// both may have lost a hundred kernels in between. So each kernel is followed from one release
// to the next, under a key that a rebuild does not change (pairing.h, stable_names.h).
//
// A kernel can have copies in several modules, and which of them the host launches is out of
// sight. So it has a range of verdicts, from its best copy to its worst. On one GPU:
//
//   old copies        new copies        finding
//   native            jit               went from machine code to JIT
//   native, native    native, fails     lost: every copy ran, and now one does not
//   native, fails     native, stub      none: the host had to avoid a copy already
//   fails             native            gained
//
// This is safe because it only adds to the comparison of verdicts. A pool whose verdict falls is
// reported even when no kernel explains it, and so are vanished files and new unreadable ones.

#include "audit/judge/diff.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "audit/codes.h"
#include "audit/judge/pairing.h"
#include "audit/judge/wording.h"
#include "audit/read/input_diagnostics.h"
#include "util/hash.h"
#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// How the copies of one kernel fare on one GPU.
struct VerdictRange {
  Verdict best = Verdict::fails;
  Verdict worst = Verdict::native;
  std::string_view symbol;
  const FoundFile* file = nullptr;  // where it fares worst
};

// One release's kernels, each under a key that the other release would give it too.
class Release {
 public:
  Release(const Inventory& inventory, const Pairing& pairing) : inventory_(inventory) {
    for (const FoundFile& file : inventory.files) {
      for (const FoundModule& module : file.modules) {
        std::vector<Digest>& keys = keys_[&module];
        for (const FoundKernel& kernel : module.kernels) {
          keys.push_back(pairing.key(file, kernel));
          all_.insert(keys.back());
        }
      }
    }
  }

  const Inventory& inventory() const { return inventory_; }
  bool has(const Digest& key) const { return all_.contains(key); }
  size_t count_not_in(const Release& other) const {
    return std::ranges::count_if(all_, [&](const Digest& key) { return !other.has(key); });
  }

  std::map<Digest, VerdictRange> ranges(const DeviceVerdict& judged) const {
    std::map<Digest, VerdictRange> ranges;
    for (size_t file = 0; file < judged.files.size(); ++file) {
      for (const Choice& choice : judged.files[file].choices) {
        auto stub = choice.stubs.begin();
        for (const uint32_t kernel : choice.kernels) {
          const bool is_stub = stub != choice.stubs.end() && stub->kernel == kernel;
          if (is_stub) ++stub;
          const Verdict verdict = is_stub ? Verdict::stub : choice.verdict;
          VerdictRange& range = ranges[keys_.at(choice.module)[kernel]];
          if (verdict >= range.worst) range.file = &inventory_.files[file];
          range = {std::min(range.best, verdict), std::max(range.worst, verdict),
                   choice.module->kernels[kernel].symbol, range.file};
        }
      }
    }
    // A gap that a bundle declares counts against no pool, but a new one is still a loss.
    for (const auto& [module, keys] : keys_)
      for (size_t i = 0; module->manifest && i < keys.size(); ++i)
        ranges.try_emplace(keys[i],
                           VerdictRange{Verdict::fails, Verdict::fails, module->kernels[i].symbol});
    return ranges;
  }

 private:
  const Inventory& inventory_;
  std::unordered_map<const FoundModule*, std::vector<Digest>> keys_;
  std::set<Digest> all_;
};

void compare_kernel(const VerdictRange& was, const VerdictRange& is, const Pairing& pairing,
                    PoolChange& change) {
  const bool keeps_its_best = is.best <= was.best;
  const bool every_copy_ran = was.worst <= Verdict::jit;
  // Where some copy failed already, the host picks among them, and only the best one counts.
  const Verdict after = keeps_its_best && every_copy_ran ? is.worst : is.best;
  if (is.best < was.best && is.best <= Verdict::jit) change.gained.push_back(is.symbol);

  const bool never_worked = was.best >= Verdict::stub;
  const bool has_same_range = keeps_its_best && after == was.worst;
  if (after <= was.best || has_same_range || never_worked) return;
  if (is.file) change.troubled_files.insert(pairing.name(*is.file));
  if (after == Verdict::jit)
    change.now_jit.push_back(is.symbol);
  else
    (after == Verdict::stub ? change.new_stubs : change.lost).push_back(is.symbol);
}

PoolChange compare_pool(const Release& before, const Release& after, const Pairing& pairing,
                        const fleet::Pool& pool, Guards guards) {
  const Device device = with_newest_driver(pool.device());
  const DeviceVerdict was = judge_inventory(before.inventory(), device, guards);
  const DeviceVerdict is = judge_inventory(after.inventory(), device, guards);
  const auto outcome = [](const DeviceVerdict& judged) {
    return judged.has_nothing_to_launch() ? Verdict::fails : judged.verdict;
  };
  PoolChange change{pool, outcome(was), outcome(is), was.least_cuda, is.least_cuda};

  // A new kernel that is a stub is a loss only where something ran, and the stubs count.
  const bool new_stubs_count = change.before != Verdict::fails && change.after == Verdict::stub;
  const auto old_ranges = before.ranges(was);
  for (const auto& [key, range] : after.ranges(is)) {
    if (const auto old = old_ranges.find(key); old != old_ranges.end())
      compare_kernel(old->second, range, pairing, change);
    else if (range.best == Verdict::stub && new_stubs_count)
      change.new_stubs.push_back(range.symbol);
  }
  return change;
}

// Gathers the pools that have lost the same thing.
class Losses {
 public:
  explicit Losses(const std::set<Verdict>& allowed) : allowed_(allowed) {}

  void add(const PoolChange& change) {
    const std::string& name = change.pool.name;
    const bool worse = change.after > change.before;
    const auto note = [&](Code code, Verdict verdict, const std::string& what,
                          const std::vector<std::string_view>& kernels) {
      Affected& affected =
          losses_[{code, verdict, what, kernels.empty() ? "" : name_kernels(kernels)}];
      affected.pools.push_back(name);
      if (!kernels.empty())
        affected.files.insert(change.troubled_files.begin(), change.troubled_files.end());
    };

    const bool is_unknown = change.after == Verdict::unknown;
    if (worse && change.after == Verdict::fails)
      note(code::coverage_lost, Verdict::fails, "nothing runs any more", {});
    else if (!change.lost.empty())
      note(code::coverage_lost, is_unknown ? Verdict::unknown : Verdict::partial,
           count_of(change.lost.size(), "kernel") +
               (is_unknown ? " may no longer run" : " can no longer run"),
           change.lost);
    else if (worse && (is_unknown || change.after == Verdict::partial))
      note(code::coverage_lost, change.after,
           fmt::format("the verdict falls from {} to {}", change.before, change.after), {});

    if (!change.now_jit.empty())
      note(code::native_became_jit, Verdict::jit,
           count_of(change.now_jit.size(), "kernel") + " went from machine code to JIT",
           change.now_jit);
    else if (worse && change.after == Verdict::jit)
      note(code::native_became_jit, Verdict::jit, "new kernels need JIT", {});
    if (!change.new_stubs.empty())
      note(code::new_stubs, Verdict::stub, count_of(change.new_stubs.size(), "new stub kernel"),
           change.new_stubs);
    else if (worse && change.after == Verdict::stub)
      note(code::new_stubs, Verdict::stub, "new stub kernels", {});
    if (change.compares_drivers() && change.cuda_after > change.cuda_before)
      note(code::newer_driver_needed, Verdict::fails,
           fmt::format("the least driver rises from {} to {}", driver_name(change.cuda_before),
                       driver_name(change.cuda_after)),
           {});
  }

  void report(DiffResult& result) const {
    for (const auto& [loss, affected] : losses_) {
      const auto& [code, verdict, what, kernels] = loss;
      const bool allowed = allowed_.contains(verdict);
      Diagnostic diagnostic{
          .code = code,
          .problem = fmt::format("on {}, {}", list_in_words(affected.pools), what),
          .severity = allowed ? Severity::warning : Severity::error};
      if (!kernels.empty()) diagnostic.notes = {"kernels: " + kernels};
      if (!affected.files.empty())
        diagnostic.notes.push_back(
            "coverage is lost in " +
            list_in_words({affected.files.begin(), affected.files.end()}, 5));
      result.diagnostics.push_back(std::move(diagnostic));
      if (!allowed) result.status = std::max(result.status, Exit::finding);
    }
  }

 private:
  struct Affected {
    std::vector<std::string> pools;
    std::set<std::string> files;
  };

  const std::set<Verdict>& allowed_;
  std::map<std::tuple<Code, Verdict, std::string, std::string>, Affected> losses_;
};

void compare_sizes(const Inventory& before, const Inventory& after, const Pairing& pairing,
                   DiffResult& result) {
  std::map<std::pair<std::optional<Target>, std::string>, SizeChange> targets;
  std::map<std::string, SizeChange> files;
  for (const auto& [inventory, side] :
       {std::pair(&before, &SizeChange::before), {&after, &SizeChange::after}}) {
    for (const TargetTotal& total : totals_by_target(all_files(*inventory))) {
      targets[{parse_target(total.name), total.name}].*side = total.stored_size;
      result.total.*side += total.stored_size;
    }
    for (const FoundFile& file : inventory->files)
      files[pairing.name(file)].*side += file.device_code_size();
  }
  result.total.name = "all";
  for (const auto& [key, size] : targets)
    result.targets.push_back({key.second, size.before, size.after});
  if (before.files.size() <= 1 && after.files.size() <= 1) return;
  for (const auto& [name, size] : files)
    if (size.before != size.after) result.files.push_back({name, size.before, size.after});
}

// What cannot be read in the new release may hide a loss, unless the old one had it too.
void report_flaws(const Inventory& before, const Inventory& after, const Pairing& pairing,
                  const std::set<Verdict>& allowed, DiffResult& result) {
  std::set<std::pair<std::string, Code>> old_flaws;
  for (const Inventory* inventory : {&before, &after}) {
    for (const FoundFile& file : inventory->files) {
      for (const Flaw& flaw : file.flaws) {
        const std::pair key(pairing.name(file), flaw.code);
        if (inventory == &before) old_flaws.insert(key);
        Diagnostic& diagnostic = result.diagnostics.emplace_back(diagnose(file, flaw));
        if (flaw.is_fatal())
          result.status = Exit::bad_input;
        else if (old_flaws.contains(key) || allowed.contains(Verdict::unknown))
          diagnostic.severity = Severity::warning;
        else
          result.status = std::max(result.status, Exit::finding);
      }
    }
  }
}

void report_vanished(const Pairing& pairing, bool allowed, DiffResult& result) {
  for (const FoundFile* file : pairing.vanished()) {
    std::vector<std::string_view> symbols;
    for (const FoundModule& module : file->modules)
      for (const FoundKernel& kernel : module.kernels) symbols.emplace_back(kernel.symbol);
    result.diagnostics.push_back(
        {.code = code::coverage_lost,
         .problem = fmt::format("`{}` is gone or has no kernels left, and no file takes its place",
                                pairing.name(*file)),
         .location = file->path(),
         .notes = {"kernels: " + name_kernels(symbols)},
         .helps = {"if that is meant, leave it out with `--exclude GLOB`"},
         .severity = allowed ? Severity::warning : Severity::error});
    if (!allowed) result.status = std::max(result.status, Exit::finding);
  }
}

}  // namespace

bool PoolChange::compares_drivers() const {
  return !pool.driver.stated() && cuda_before.known() && cuda_after.known() &&
         driver_name(cuda_before) != driver_name(cuda_after);
}

bool PoolChange::changed() const {
  return before != after || compares_drivers() || !lost.empty() || !now_jit.empty() ||
         !new_stubs.empty() || !gained.empty();
}

DiffResult diff(const Inventory& before, const Inventory& after,
                const std::vector<fleet::Pool>& pools, const std::set<Verdict>& allowed,
                Guards guards) {
  const Pairing pairing(before, after);
  const Release old_release(before, pairing);
  const Release new_release(after, pairing);
  DiffResult result{.pools = std::vector<PoolChange>(pools.size()),
                    .kernels_added = new_release.count_not_in(old_release),
                    .kernels_removed = old_release.count_not_in(new_release)};
  parallel_for(pools.size(), [&](size_t i) {
    result.pools[i] = compare_pool(old_release, new_release, pairing, pools[i], guards);
  });
  compare_sizes(before, after, pairing, result);
  report_flaws(before, after, pairing, allowed, result);
  if (const auto warning = warn_of_empty_libraries(after)) result.diagnostics.push_back(*warning);
  report_vanished(pairing, allowed.contains(Verdict::fails), result);
  Losses losses(allowed);
  for (const PoolChange& change : result.pools) losses.add(change);
  losses.report(result);
  return result;
}

}  // namespace cubinet::audit
