#include "audit/judge/check.h"

#include <algorithm>
#include <map>

#include "audit/codes.h"
#include "audit/judge/acceptance.h"
#include "audit/judge/exports.h"
#include "audit/judge/remarks.h"
#include "audit/judge/wording.h"
#include "audit/read/input_diagnostics.h"
#include "core/gpu.h"
#include "fleet/codes.h"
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
  if (choice.guarded) return code::other_generation;
  return is_drivers_fault(choice) ? code::driver_obstacle : code::no_usable_image;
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

// What `--allow` must name to let such a finding pass.
Verdict verdict_to_allow(Code code, const FileVerdict& file) {
  if (code == code::needs_jit) return Verdict::jit;
  if (code == code::undecided) return Verdict::unknown;
  if (code == code::stub_kernels || code == code::guarded_stubs) return Verdict::stub;
  return file.verdict == Verdict::fails && !is_guarded(code) ? Verdict::fails : Verdict::partial;
}

// Of the kernels' findings and the host's, those that the other does not make pointless.
std::vector<Finding> findings_about(const FoundFile& file, const FileVerdict& judged,
                                    const CheckPolicy& policy) {
  auto by_code = kernels_by_code(judged);
  const bool host_fails =
      std::ranges::count(judged.obstacles, Verdict::fails, &HostObstacle::verdict) != 0;
  const bool runs_nothing = std::ranges::none_of(judged.choices, is_usable);
  const bool has_no_image =
      by_code.contains(code::no_usable_image) && (judged.view == View::consumer || runs_nothing);
  if (host_fails) by_code.erase(code::needs_jit);
  if (host_fails && judged.view == View::consumer)
    std::erase_if(by_code, [](const auto& each) { return each.first != code::no_usable_image; });
  const bool driver_is_blamed = by_code.contains(code::driver_obstacle) && runs_nothing;
  // `--accept` may take those findings away, and says nothing about host code.
  const bool is_told_by_kernels =
      (driver_is_blamed || has_no_image) && policy.accepted_kernels.empty();

  std::vector<Finding> findings;
  findings.reserve(by_code.size() + judged.obstacles.size());
  for (auto& [code, kernels] : by_code)
    findings.push_back({code, verdict_to_allow(code, judged), &file, {}, std::move(kernels)});
  for (const HostObstacle& obstacle : judged.obstacles)
    if (obstacle.code != code::driver_obstacle || !is_told_by_kernels)
      findings.push_back({obstacle.code, obstacle.verdict, &file, {}, {}, &obstacle});
  return findings;
}

// Pools share a finding if it is about the same kernels, and reads the same for each.
// Guarded code is of little interest, and all of a file's shares one.
Digest identity_of(const Finding& finding, const FileVerdict& judged) {
  std::vector<uintptr_t> words{
      static_cast<uintptr_t>(finding.code), reinterpret_cast<uintptr_t>(finding.file),
      static_cast<uintptr_t>(*finding.verdict), static_cast<uintptr_t>(finding.fails_check)};
  if (finding.obstacle) words.push_back(digest_of(finding.obstacle->clause).low);
  if (finding.code == code::driver_obstacle && !finding.obstacle)
    words.insert(words.end(), {static_cast<uintptr_t>(judged.device.driver.branch),
                               digest_of(to_string(judged.device.driver.cuda)).low});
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

// Less is graver. What no driver would mend comes first, and one's own code before a package's. Of
// packages, that which the user chose is more likely to be large, and is no CUDA library.
auto gravity_of(const Finding& finding) {
  const FoundFile* file = finding.file;
  const bool theirs = file != nullptr && file->is_third_party();
  return std::tuple(finding.diagnostic.severity, !is_fatal(finding.code), file == nullptr,
                    is_guarded(finding.code),
                    -static_cast<int>(finding.verdict.value_or(Verdict{})), theirs,
                    finding.code == code::driver_obstacle,
                    theirs && file->host.provides.has_value(), theirs ? ~file->size : 0);
}

class Checker {
 public:
  Checker(const Inventory& inventory, const CheckPolicy& policy)
      : inventory_(inventory), policy_(policy), acceptance_(inventory, policy) {}

  CheckResult run(const std::vector<fleet::Pool>& pools) {
    result_.inventory = &inventory_;
    result_.no_fleet = policy_.no_fleet;
    result_.post_link = policy_.post_link;
    result_.file_names = short_names(inventory_);
    result_.pools.resize(pools.size());
    parallel_for(pools.size(), [&](size_t i) {
      result_.pools[i] = {pools[i], judge_inventory(inventory_, pools[i], policy_)};
    });

    for (const FoundFile& file : inventory_.files) {
      add_flaws(file);
      for (size_t pool = 0; pool < pools.size(); ++pool) add_findings(file, pool);
    }
    for (Finding& finding : result_.findings)
      if (finding.obstacle || !finding.kernels.empty()) describe_finding(finding, result_);
    add_warnings();
    std::ranges::stable_sort(result_.findings, {}, gravity_of);
    result_.accepted = acceptance_.used();
    result_.to_accept = acceptance_.take_new_baseline();
    result_.status = status();
    return std::move(result_);
  }

 private:
  void add_flaws(const FoundFile& file) {
    for (const Flaw& flaw : file.flaws) {
      Finding finding{flaw.code, Verdict::unknown, &file};
      std::vector<size_t> failing;
      for (size_t pool = 0; pool < result_.pools.size(); ++pool) {
        finding.pools.push_back(pool);
        if (flaw.code != code::unknown_format ||
            (result_.judged(file, pool).counts() &&
             !policy_.allows(Verdict::unknown, file, result_.pools[pool].pool)))
          failing.push_back(pool);
      }
      finding.fails_check = !failing.empty();
      if (flaw.code == code::unknown_format && finding.fails_check &&
          acceptance_.accepts_unknown_format(file))
        continue;
      finding.diagnostic = diagnose(file, flaw);
      if (finding.fails_check)
        finding.pools = failing;
      else
        finding.diagnostic.severity = Severity::warning;
      for (const size_t pool : failing) result_.pools[pool].passes = false;
      result_.findings.push_back(std::move(finding));
    }
  }

  void add_findings(const FoundFile& file, size_t pool) {
    const FileVerdict& judged = result_.judged(file, pool);
    if (!judged.counts()) return;
    for (Finding& finding : findings_about(file, judged, policy_)) {
      finding.pools = {pool};
      hold_against_policy(std::move(finding), judged, result_.pools[pool]);
    }
  }

  void hold_against_policy(Finding finding, const FileVerdict& judged, PoolResult& result) {
    const Code code = finding.code;
    const bool trusted = is_guarded(code) && judged.view == View::consumer;
    const bool needs_native =
        code == code::needs_jit && policy_.native_sms.contains(result.pool.sm);
    finding.fails_check =
        needs_native || (!trusted && !policy_.allows(*finding.verdict, *finding.file, result.pool));
    if (finding.fails_check && acceptance_.take_accepted(finding, judged.view, result)) {
      result.has_accepted = true;
      return;
    }
    result.passes &= !finding.fails_check;
    // With no fleet, the table says all there is to say about generations that are plainly left
    // out.
    const bool is_news = code == code::stub_kernels || code == code::missing_library ||
                         code == code::image_requirement ||
                         (code == code::no_usable_image && finding.verdict != Verdict::fails);
    if (policy_.no_fleet && !is_news) return;
    const auto [known, is_new] =
        by_identity_.emplace(identity_of(finding, judged), result_.findings.size());
    if (is_new)
      result_.findings.push_back(std::move(finding));
    else
      share(result_.findings[known->second], finding);
  }

  void add_remark(Diagnostic diagnostic, const FoundFile* file = nullptr) {
    result_.findings.push_back(
        {.code = diagnostic.code, .file = file, .diagnostic = std::move(diagnostic)});
  }

  void add_warnings() {
    for (const ExportConflict& conflict : find_export_conflicts(inventory_)) {
      // A consumer cannot mend it, and a package's alternatives all export the same.
      const auto is_consumed = [&](const FoundFile* file) {
        return policy_.view_of(*file) == View::consumer;
      };
      if (!std::ranges::all_of(conflict.files, is_consumed) && !acceptance_.accepts(conflict))
        add_remark(diagnose(conflict), conflict.files[0]);
    }
    std::ranges::move(remarks_on(result_, policy_), std::back_inserter(result_.findings));
    if (const size_t stale = policy_.baseline.size() - acceptance_.used(); stale != 0)
      add_remark(
          as_note({.code = code::stale_baseline,
                   .problem = fmt::format("the baseline has {} that nothing here needs",
                                          count_of(stale, "line")),
                   .helps = {"if they are fixed, keep them so: `--write-baseline` drops them"}}));
    if (const auto note = note_on_scope(result_)) add_remark(*note);
  }

  Exit status() const {
    if (inventory_.has_fatal_flaw()) return Exit::bad_input;
    const bool passes = policy_.no_fleet ? std::ranges::any_of(result_.pools, &PoolResult::passes)
                                         : std::ranges::all_of(result_.pools, &PoolResult::passes);
    return passes ? Exit::fine : Exit::finding;
  }

  const Inventory& inventory_;
  const CheckPolicy& policy_;
  Acceptance acceptance_;
  CheckResult result_;
  std::map<Digest, size_t> by_identity_;
};

}  // namespace

bool is_guarded(Code code) { return code == code::other_generation || code == code::guarded_stubs; }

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

fleet::Pool with_any_driver(fleet::Pool pool) {
  pool.driver = {};
  pool.driver_text.clear();
  pool.cuda_compat = {};
  return pool;
}

std::vector<Device> devices_of(const std::vector<fleet::Pool>& pools) {
  return transformed(pools, [](auto& pool) { return with_newest_driver(pool.device()); });
}

CheckResult check(const Inventory& inventory, const std::vector<fleet::Pool>& pools,
                  const CheckPolicy& policy) {
  return Checker(inventory, policy).run(pools);
}

}  // namespace cubinet::audit
