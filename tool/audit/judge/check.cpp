#include "audit/judge/check.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "audit/codes.h"
#include "audit/judge/exports.h"
#include "audit/judge/stable_names.h"
#include "audit/judge/wording.h"
#include "audit/read/input_diagnostics.h"
#include "core/gpu.h"
#include "fleet/codes.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/hash.h"
#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

std::optional<Code> code_of(const Choice& choice) {
  if (choice.verdict == Verdict::native) return std::nullopt;
  if (choice.verdict == Verdict::jit) return code::needs_jit;
  if (choice.verdict == Verdict::unknown) {
    // Entries of an unknown form are a flaw of the file, and are reported once as that.
    return choice.judgement.reason == Reason::compression_unknown ? std::nullopt
                                                                  : std::optional(code::undecided);
  }
  if (is_drivers_fault(choice)) return code::driver_obstacle;
  return choice.guarded ? code::other_generation : code::no_usable_image;
}

std::map<Code, std::vector<AffectedKernel>> kernels_by_code(const FileVerdict& file) {
  std::map<Code, std::vector<AffectedKernel>> by_code;
  for (const Choice& choice : file.choices) {
    const std::vector<FoundKernel>& kernels = choice.module->kernels;
    if (const auto code = code_of(choice)) {
      if (choice.kernels.empty()) by_code[*code].push_back({&choice});
      for (const uint32_t kernel : choice.kernels)
        by_code[*code].push_back({&choice, &kernels[kernel]});
    }
    for (const Stub& stub : choice.stubs)
      by_code[stub.guarded ? code::guarded_stubs : code::stub_kernels].push_back(
          {&choice, &kernels[stub.kernel], &stub});
  }
  return by_code;
}

bool is_guarded(Code code) { return code == code::other_generation || code == code::guarded_stubs; }

// What `--allow` must name to let such a finding pass.
Verdict verdict_to_allow(Code code, Verdict pools_verdict) {
  if (code == code::needs_jit) return Verdict::jit;
  if (code == code::undecided) return Verdict::unknown;
  if (code == code::stub_kernels || code == code::guarded_stubs) return Verdict::stub;
  return pools_verdict == Verdict::fails ? Verdict::fails : Verdict::partial;
}

bool matches(const FoundKernel& kernel, const std::vector<std::string>& globs) {
  const std::string name = formats::qualified_name(kernel.symbol);
  for (const std::string& form : {name, name.substr(0, name.find('<')), kernel.symbol})
    for (const std::string& glob : globs)
      if (fnmatch(glob.c_str(), form.c_str(), 0) == 0) return true;
  return false;
}

// Pools share a finding if it is about the same kernels, and reads the same for each.
// Guarded code is of little interest, and all of a file's shares one.
Digest identity_of(const Finding& finding, const Device& device) {
  std::vector<uintptr_t> words{static_cast<uintptr_t>(finding.code),
                               reinterpret_cast<uintptr_t>(finding.file),
                               static_cast<uintptr_t>(*finding.verdict)};
  if (finding.code == code::driver_obstacle) words.push_back(device.driver.branch);
  for (const AffectedKernel& affected : finding.kernels) {
    if (is_guarded(finding.code)) break;
    words.push_back(reinterpret_cast<uintptr_t>(affected.choice->module));
    words.push_back(reinterpret_cast<uintptr_t>(affected.kernel));
    if (affected.stub) words.push_back(static_cast<uintptr_t>(affected.stub->body));
    if (finding.code == code::needs_jit)
      words.push_back(reinterpret_cast<uintptr_t>(affected.choice->image));
  }
  return digest_of({reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]});
}

void share(Finding& shared, const Finding& same) {
  shared.pools.push_back(same.pools[0]);
  if (!is_guarded(shared.code)) return;
  std::set<std::pair<const FoundModule*, const FoundKernel*>> known;
  for (const AffectedKernel& affected : shared.kernels)
    known.emplace(affected.choice->module, affected.kernel);
  for (const AffectedKernel& affected : same.kernels)
    if (!known.contains({affected.choice->module, affected.kernel}))
      shared.kernels.push_back(affected);
}

class Checker {
 public:
  Checker(const Inventory& inventory, const CheckPolicy& policy)
      : inventory_(inventory), policy_(policy) {
    // A baseline that was written for more files may know this one by a longer name.
    for (auto& [file, names] : stable_names(inventory)) {
      for (std::string& name : names) name = printable(name);
      const auto known = std::ranges::find_if(
          names, [&](const std::string& name) { return policy.baseline.mentions(name); });
      baseline_names_[file] = known == names.end() ? names[0] : *known;
    }
  }

  CheckResult run(const std::vector<fleet::Pool>& pools) {
    result_.inventory = &inventory_;
    result_.no_fleet = policy_.no_fleet;
    result_.post_link = policy_.post_link;
    result_.file_names = short_names(inventory_);
    result_.pools.resize(pools.size());
    const std::vector<Device> devices = devices_of(pools);
    parallel_for(pools.size(), [&](size_t i) {
      result_.pools[i] = {pools[i], judge_inventory(inventory_, devices[i], policy_.guards)};
    });

    for (size_t file = 0; file < inventory_.files.size(); ++file) {
      add_flaws(inventory_.files[file]);
      for (size_t pool = 0; pool < pools.size(); ++pool) add_findings(file, pool);
    }
    for (Finding& finding : result_.findings)
      if (!finding.kernels.empty()) describe_finding(finding, result_);
    add_warnings();
    std::ranges::stable_sort(result_.findings, {}, [](const Finding& finding) {
      return std::tuple(finding.diagnostic.severity, !finding.file, is_guarded(finding.code),
                        !finding.kernels.empty());
    });
    result_.status = status();
    return std::move(result_);
  }

 private:
  // Records the entry for a new baseline, and says whether the present one has it.
  bool accepts(const Baseline::Scope& scope, const std::string& entry) {
    const bool is_new = !result_.to_accept.contains(scope, entry);
    result_.to_accept.add(scope, entry);
    const bool accepted = policy_.baseline.contains(scope, entry);
    if (accepted && is_new) ++result_.accepted;
    return accepted;
  }

  void add(Finding finding) {
    for (const size_t pool : finding.pools) result_.pools[pool].passes &= !finding.fails_check;
    result_.findings.push_back(std::move(finding));
  }

  void add_flaws(const FoundFile& file) {
    for (const Flaw& flaw : file.flaws) {
      Finding finding{flaw.code, Verdict::unknown, &file};
      const bool excusable = flaw.code == code::unknown_format;
      finding.fails_check = !excusable || !policy_.allowed.contains(Verdict::unknown);
      if (excusable && finding.fails_check &&
          accepts({to_string(flaw.code), baseline_names_.at(&file)}, "(the file)"))
        continue;
      for (size_t pool = 0; pool < result_.pools.size(); ++pool) finding.pools.push_back(pool);
      finding.diagnostic = diagnose(file, flaw);
      if (!finding.fails_check) finding.diagnostic.severity = Severity::warning;
      add(std::move(finding));
    }
  }

  void drop_accepted(Finding& finding, const fleet::Pool& pool) {
    Baseline::Scope scope{to_string(finding.code), baseline_names_.at(finding.file),
                          fmt::format("sm_{}", pool.sm)};
    if (finding.code == code::driver_obstacle) scope.gpu += fmt::format("@{}", pool.driver.branch);
    std::erase_if(finding.kernels, [&](const AffectedKernel& affected) {
      return accepts(scope, affected.kernel ? Baseline::kernel_entry(affected.kernel->symbol)
                                            : "(modules whose kernels cannot be read)");
    });
  }

  void add_findings(size_t file, size_t pool) {
    PoolResult& result = result_.pools[pool];
    for (auto& [code, kernels] : kernels_by_code(result.judged.files[file])) {
      Finding finding{code,
                      verdict_to_allow(code, result.judged.verdict),
                      &inventory_.files[file],
                      {pool},
                      std::move(kernels)};
      const bool trusted = is_guarded(code) && policy_.guards == Guards::trusted;
      const bool needs_native =
          code == code::needs_jit && policy_.native_sms.contains(result.pool.sm);
      finding.fails_check =
          needs_native || (!trusted && !policy_.allowed.contains(*finding.verdict));
      if (finding.fails_check && !policy_.accepted_kernels.empty())
        std::erase_if(finding.kernels, [&](const AffectedKernel& affected) {
          return affected.kernel && matches(*affected.kernel, policy_.accepted_kernels);
        });
      if (finding.fails_check && policy_.tracks_baseline) drop_accepted(finding, result.pool);
      if (finding.kernels.empty()) continue;
      result.passes &= !finding.fails_check;
      // With no fleet, the table says all there is to say about generations that are plainly left
      // out.
      const bool is_partly_built =
          code == code::no_usable_image && finding.verdict != Verdict::fails;
      if (policy_.no_fleet && code != code::stub_kernels && !is_partly_built) continue;
      const auto [known, is_new] =
          by_identity_.emplace(identity_of(finding, result.judged.device), result_.findings.size());
      if (is_new)
        add(std::move(finding));
      else
        share(result_.findings[known->second], finding);
    }
  }

  void add_remark(Diagnostic diagnostic, const FoundFile* file = nullptr) {
    add({.code = diagnostic.code, .file = file, .diagnostic = std::move(diagnostic)});
  }

  void warn_of_idle_pools() {
    std::vector<std::string> idle;
    for (const PoolResult& pool : result_.pools)
      if (pool.judged.has_nothing_to_launch()) idle.push_back(pool.pool.name);
    if (idle.empty()) return;
    add_remark(
        as_warning({.code = code::no_cuda_code,
                    .problem = "there is nothing to launch on " + list_in_words(idle, 8),
                    .notes = {"each module has no kernels, or leaves the GPU out on purpose"}}));
  }

  void add_warnings() {
    warn_of_idle_pools();
    for (const ExportConflict& conflict : find_export_conflicts(inventory_)) {
      const Baseline::Scope scope{to_string(code::exported_twice),
                                  baseline_names_.at(conflict.files[0])};
      const auto accepted = std::ranges::count_if(conflict.symbols, [&](std::string_view symbol) {
        return policy_.tracks_baseline && accepts(scope, Baseline::kernel_entry(symbol));
      });
      if (std::cmp_less(accepted, conflict.symbols.size()))
        add_remark(diagnose(conflict), conflict.files[0]);
    }
    for (const Diagnostic& remark : remarks_on_inputs(inventory_)) add_remark(remark);
    if (const size_t stale = policy_.baseline.size() - result_.accepted; stale != 0)
      add_remark(
          as_note({.code = code::stale_baseline,
                   .problem = fmt::format("the baseline has {} that nothing here needs",
                                          count_of(stale, "line")),
                   .helps = {"if they are fixed, keep them so: `--write-baseline` drops them"}}));
    const auto is_foreign = [](const FoundFile& file) {
      return std::ranges::any_of(file.modules, [](const FoundModule& m) { return !m.manifest; });
    };
    if (std::ranges::any_of(inventory_.files, is_foreign))
      add_remark(as_note(
          {.code = code::audit_scope,
           .problem = "the driver makes the final choice within a fatbin, and code compiled at "
                      "run time (NVRTC, Triton) is out of sight"}));
  }

  Exit status() const {
    if (inventory_.has_fatal_flaw()) return Exit::bad_input;
    const bool passes = policy_.no_fleet ? std::ranges::any_of(result_.pools, &PoolResult::passes)
                                         : std::ranges::all_of(result_.pools, &PoolResult::passes);
    return passes ? Exit::fine : Exit::finding;
  }

  const Inventory& inventory_;
  const CheckPolicy& policy_;
  std::map<const FoundFile*, std::string> baseline_names_;
  CheckResult result_;
  std::map<Digest, size_t> by_identity_;
};

}  // namespace

std::vector<fleet::Pool> pool_for_each_generation() {
  std::vector<fleet::Pool> pools;
  for (const Generation& generation : known_generations()) {
    if (current_sm(generation.sm) != generation.sm) continue;
    pools.push_back({.name = fmt::format("sm_{}", generation.sm),
                     .gpu = fmt::format("{}{}", generation.name, generation.tegra ? " Tegra" : ""),
                     .sm = generation.sm});
  }
  return pools;
}

std::vector<Device> devices_of(const std::vector<fleet::Pool>& pools) {
  return transformed(pools, [](auto& pool) { return with_newest_driver(pool.device()); });
}

CheckResult check(const Inventory& inventory, const std::vector<fleet::Pool>& pools,
                  const CheckPolicy& policy) {
  return Checker(inventory, policy).run(pools);
}

}  // namespace cubinet::audit
