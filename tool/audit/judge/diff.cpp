#include "audit/judge/diff.h"

#include <fmt/core.h>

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

// One release's kernels, each under a key that the other release would give it too.
class Release {
 public:
  // A kernel can be in several modules, which fare differently.
  struct Fate {
    Verdict best = Verdict::fails;
    Verdict worst = Verdict::native;
    std::string_view symbol;
    const FoundFile* file = nullptr;  // where it fares worst
  };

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

  std::map<Digest, Fate> fates(const DeviceVerdict& judged) const {
    std::map<Digest, Fate> fates;
    for (size_t file = 0; file < judged.files.size(); ++file) {
      for (const Choice& choice : judged.files[file].choices) {
        auto stub = choice.stubs.begin();
        for (const uint32_t kernel : choice.kernels) {
          const bool is_stub = stub != choice.stubs.end() && stub->kernel == kernel;
          if (is_stub) ++stub;
          const Verdict verdict = is_stub ? Verdict::stub : choice.verdict;
          Fate& fate = fates[keys_.at(choice.module)[kernel]];
          fate = {std::min(fate.best, verdict), std::max(fate.worst, verdict),
                  choice.module->kernels[kernel].symbol,
                  verdict >= fate.worst ? &inventory_.files[file] : fate.file};
        }
      }
    }
    // A gap that a bundle declares counts against no pool, but a new one is still a loss.
    for (const auto& [module, keys] : keys_)
      for (size_t i = 0; module->manifest && i < keys.size(); ++i)
        fates.try_emplace(keys[i], Fate{Verdict::fails, Verdict::fails, module->kernels[i].symbol});
    return fates;
  }

 private:
  const Inventory& inventory_;
  std::unordered_map<const FoundModule*, std::vector<Digest>> keys_;
  std::set<Digest> all_;
};

void compare_kernel(const Release::Fate& was, const Release::Fate& is, const Pairing& pairing,
                    PoolChange& change) {
  // Copies added for other GPUs make the worst fate worse, and take nothing away.
  const Verdict before = was.best;
  const Verdict after = is.best <= was.best && was.worst <= Verdict::jit ? is.worst : is.best;
  if (is.best < was.best && is.best <= Verdict::jit) change.gained.push_back(is.symbol);
  if (after <= before || (after == was.worst && is.best <= was.best) || before >= Verdict::stub)
    return;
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

  const auto old_fates = before.fates(was);
  for (const auto& [key, fate] : after.fates(is)) {
    if (const auto old = old_fates.find(key); old != old_fates.end())
      compare_kernel(old->second, fate, pairing, change);
    else if (fate.best == Verdict::stub && change.before != Verdict::fails &&
             change.after == Verdict::stub)
      change.new_stubs.push_back(fate.symbol);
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
      Sufferers& sufferers =
          losses_[{code, verdict, what, kernels.empty() ? "" : name_kernels(kernels)}];
      sufferers.pools.push_back(name);
      if (!kernels.empty())
        sufferers.files.insert(change.troubled_files.begin(), change.troubled_files.end());
    };
    const auto kernels = [](const auto& symbols) { return count_of(symbols.size(), "kernel"); };

    if (worse && change.after == Verdict::fails)
      note(code::coverage_lost, Verdict::fails, "nothing runs any more", {});
    else if (!change.lost.empty())
      note(code::coverage_lost,
           change.after == Verdict::unknown ? Verdict::unknown : Verdict::partial,
           kernels(change.lost) +
               (change.after == Verdict::unknown ? " may no longer run" : " can no longer run"),
           change.lost);
    else if (worse && (change.after == Verdict::unknown || change.after == Verdict::partial))
      note(code::coverage_lost, change.after,
           fmt::format("the verdict falls from {} to {}", to_string(change.before),
                       to_string(change.after)),
           {});

    if (!change.now_jit.empty())
      note(code::native_became_jit, Verdict::jit,
           kernels(change.now_jit) + " went from machine code to JIT", change.now_jit);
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
    for (const auto& [loss, sufferers] : losses_) {
      const auto& [code, verdict, what, kernels] = loss;
      const bool allowed = allowed_.contains(verdict);
      Diagnostic diagnostic{
          .code = code,
          .problem = fmt::format("on {}, {}", list_in_words(sufferers.pools), what),
          .severity = allowed ? Severity::warning : Severity::error};
      if (!kernels.empty()) diagnostic.notes = {"kernels: " + kernels};
      if (!sufferers.files.empty())
        diagnostic.notes.push_back(
            "coverage is lost in " +
            list_in_words({sufferers.files.begin(), sufferers.files.end()}, 5));
      result.diagnostics.push_back(std::move(diagnostic));
      if (!allowed) result.status = std::max(result.status, Exit::finding);
    }
  }

 private:
  struct Sufferers {
    std::vector<std::string> pools;
    std::set<std::string> files;
  };

  const std::set<Verdict>& allowed_;
  std::map<std::tuple<Code, Verdict, std::string, std::string>, Sufferers> losses_;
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
