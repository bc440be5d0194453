#include "fleet/plan/planner.h"

#include <algorithm>

#include "core/gpu.h"
#include "fleet/codes.h"
#include "fleet/plan/toolkit_advice.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

// Thor is the only GPU with two names.
int toolkit_name_for(int sm, const toolkit::Toolkit& toolkit) {
  if (current_sm(sm) != thor_sm) return sm;
  for (const int name : {thor_sm, thor_old_sm})
    if (toolkit.supports({ImageKind::cubin, name})) return name;
  return sm;
}

ImageTraits lowered(const Target& ptx, const toolkit::Toolkit& toolkit) {
  return at_best_lowered(toolkit.traits(ptx, Compression::none));
}

}  // namespace

void Planner::Choice::add(const Target& target, const std::string& reason, const Pool* pool) {
  PlannedTarget& planned = targets.try_emplace(target, PlannedTarget{target}).first->second;
  if (planned.reason.find(reason) == std::string::npos)
    planned.reason += planned.reason.empty() ? reason : "; " + reason;
  if (pool) add_pool(target, pool->name);
}

void Planner::Choice::add_pool(const Target& target, const std::string& pool) {
  if (served.emplace(target, pool).second) targets.at(target).pools.push_back(pool);
}

std::vector<Target> Planner::Choice::list() const {
  return transformed(targets, [](const auto& entry) { return entry.first; });
}

Planner::Planner(Fleet fleet, const toolkit::Toolkit& toolkit, const Policy& policy)
    : fleet_(std::move(fleet)),
      toolkit_(toolkit),
      policy_(policy),
      diagnostics_(fleet_.diagnostics) {
  if (fleet_.shorthand != Fleet::Shorthand::none)
    fleet_ = fleet_of_targets(expand(fleet_.shorthand, toolkit.targets));
  if (fleet_.is_architecture_list() &&
      (policy.cover != Policy::Cover::exact || policy.ptx != Policy::Ptx::fallback)) {
    add(as_warning(
        {code::usage,
         "an architecture list is taken literally, so `cover` and `ptx` have no effect"}));
    policy_.cover = Policy::Cover::exact;
    policy_.ptx = Policy::Ptx::fallback;
  }
  for (Pool& pool : fleet_.pools) {
    const int name = toolkit_name_for(pool.sm, toolkit);
    if (name == pool.sm) continue;
    add(as_note({code::target_changed,
                 fmt::format("{} is built as sm_{}, which is CUDA {}'s name for Thor",
                             describe(pool), name, toolkit.version),
                 pool.location}));
    // Every driver that loads CUDA 13 code reports the new name.
    pool.sm = std::max(pool.sm, name);
  }
  compression_ = choose_compression(pools(), toolkit, policy_.storage);
  note_what_is_left_out();
}

void Planner::note_what_is_left_out() {
  if (fleet_.is_architecture_list()) {
    std::vector<Target> targets = fleet_.targets;
    for (Target& target : targets) target.sm = toolkit_name_for(target.sm, toolkit_);
    if (auto left_out = describe_gaps(targets, pools().front().location)) add(std::move(*left_out));
  } else if (policy_.ptx == Policy::Ptx::fallback &&
             std::ranges::count(pools(), Suffix::none, &Pool::suffix) == 0) {
    add(as_note({code::uncovered_gpus,
                 "every pool asks for an `a` or `f` target, so there is no PTX for other GPUs"}));
  }
}

std::vector<PlannedTarget> Planner::plan(const CodeNeeds& needs) {
  Choice choice;
  if (fleet_.is_architecture_list()) {
    choose_as_listed(choice, needs);
  } else {
    choose_for_pools(choice, needs);
    if (policy_.ptx == Policy::Ptx::fallback) add_fallback_ptx(choice, needs);
  }
  merge_plain_into_family(choice);
  for (const Pool& pool : pools())
    if (needs.admits(pool.sm)) warn_if_uncertain(choice, pool);

  for (auto& [target, entry] : choice.targets) entry.traits = traits_of(target);
  return transformed(choice.targets, [](const auto& entry) { return entry.second; });
}

void Planner::choose_for_pools(Choice& choice, const CodeNeeds& needs) {
  // Oldest and narrowest first, so that a minimal cover can share what it has chosen.
  std::multimap<std::pair<int, int>, Pool> ordered;
  for (const Pool& pool : pools())
    ordered.insert({{pool.sm, -static_cast<int>(pool.suffix)}, pool});
  for (auto& [rank, pool] : ordered) {
    if (!needs.admits(pool.sm)) continue;
    pool.suffix = std::max(pool.suffix, needs.suffix());
    const auto served = serve(pool, needs, choice);
    if (!served) continue;
    choice.add(served->target, served->reason, &pool);
    if (pool.suffix == Suffix::none) choice.plain.insert(served->target.sm);
  }
}

void Planner::choose_as_listed(Choice& choice, const CodeNeeds& needs) {
  for (Target listed : fleet_.targets) {
    if (!needs.admits(listed.sm)) continue;
    const bool raised = listed.suffix < needs.suffix();
    if (raised) listed = {ImageKind::cubin, listed.sm, needs.suffix()};
    const int sm = std::max(listed.sm, toolkit_name_for(listed.sm, toolkit_));
    Pool pool = *std::ranges::find(pools(), sm, &Pool::sm);
    pool.suffix = listed.suffix;
    const auto served = serve(pool, needs, choice);
    if (!served) continue;
    if (raised || served->target.kind == ImageKind::ptx) {
      choice.add(served->target, served->reason, &pool);
    } else {
      // Cubins come first in the list, and a pool that has one does not run the PTX.
      const bool has_cubin =
          listed.kind == ImageKind::ptx && choice.targets.contains(served->target);
      choice.add(served->target.as(listed.kind), "listed", has_cubin ? nullptr : &pool);
    }
  }
}

std::optional<PlannedTarget> Planner::serve(const Pool& pool, const CodeNeeds& needs,
                                            const Choice& chosen) {
  if (const Judgement driver = judge_driver_has_gpu(pool.device()); driver.fit == Fit::no) {
    add({.code = code::driver_lacks_gpu,
         .problem = fmt::format("{} cannot have driver {}", describe(pool), pool.driver_text),
         .location = pool.location,
         .notes = {explain(driver.reason, {pool.target()}, pool.device())},
         .helps = {"correct the pool's GPU or driver"}});
    return std::nullopt;
  }
  asked_.try_emplace({pool.name, pool.suffix}, pool);

  std::optional<PlannedTarget> served;
  if (policy_.cover == Policy::Cover::minimal)
    for (const Target& target : chosen.list())
      if (target.kind == ImageKind::cubin && target.suffix >= pool.suffix &&
          judge_target(target, pool.device()).fit == Fit::yes)
        served = {.target = target};
  if (served && served->target.sm != pool.sm)
    served->reason = "also runs on " + capability_name(pool.sm);
  if (!served) served = find_target(pool, needs);
  if (!served || judge_for(served->target, pool).fit != Fit::no) return served;
  return serve_old_driver(served->target, pool);
}

std::optional<PlannedTarget> Planner::serve_old_driver(const Target& refused, const Pool& pool) {
  const Target ptx = refused.as(ImageKind::ptx);
  const bool lowering_would_serve = judge(lowered(ptx, toolkit_), pool.device()).fit == Fit::yes;
  if (lowering_would_serve && policy_.lower_ptx && policy_.allow_jit) {
    add(as_note({code::target_changed,
                 fmt::format("{} has {}, too old for CUDA {}'s machine code, so it will run {} PTX "
                             "if that can be lowered far enough",
                             describe(pool), describe(pool.device().driver), toolkit_.version, ptx),
                 pool.location}));
    return PlannedTarget{.target = ptx, .reason = "lowered for a driver older than the toolkit"};
  }
  Diagnostic error{
      .code = code::driver_too_old,
      .problem = fmt::format("{} has {}, which cannot load code from CUDA {}", describe(pool),
                             describe(pool.device().driver), toolkit_.version),
      .location = pool.location,
      .notes = {explain_for(refused, pool)},
      .helps = {fmt::format("upgrade the driver, or build with a {}.x toolkit",
                            pool.device().driver.cuda.major)}};
  if (lowering_would_serve)
    error.helps.emplace_back(
        "in a bundle, `--lower-ptx --allow-jit` lets the pool run PTX, which its driver compiles");
  add(std::move(error));
  return std::nullopt;
}

std::optional<PlannedTarget> Planner::find_target(const Pool& pool, const CodeNeeds& needs) {
  const Target own{ImageKind::cubin, toolkit_name_for(pool.sm, toolkit_), pool.suffix};
  if (toolkit_.supports(own)) {
    const Generation* generation = find_generation(pool.sm);
    std::string reason = "machine code for " + capability_name(pool.sm);
    if (generation) reason += fmt::format(" ({})", generation->name);
    if (pool.suffix != Suffix::none)
      reason += pool.suffix == Suffix::arch ? ", with features of that GPU alone"
                                            : ", with features of its family";
    return PlannedTarget{.target = own, .reason = reason};
  }

  const auto cubin =
      fleet_.is_architecture_list() ? std::nullopt : newest_serving(own, pool, needs);
  const auto ptx = newest_serving(own.as(ImageKind::ptx), pool, needs);
  if (!cubin && !(ptx && policy_.allow_jit)) {
    add(unsupported_target(pool, toolkit_, ptx.has_value()));
    return std::nullopt;
  }
  const Target target = cubin ? *cubin : *ptx;
  add({.code = code::target_changed,
       .problem = fmt::format("CUDA {} has no {}, so {} will run {} {}", toolkit_.version, own,
                              describe(pool), target,
                              cubin ? "machine code" : "PTX, compiled by its driver"),
       .location = pool.location,
       .severity = cubin ? Severity::warning : Severity::note});
  return PlannedTarget{.target = target,
                       .reason = fmt::format("stands in for {}, which the toolkit lacks", own)};
}

std::optional<Target> Planner::newest_serving(Target wanted, const Pool& pool,
                                              const CodeNeeds& needs) const {
  std::optional<Target> newest;
  for (const Target& supported : toolkit_.targets) {
    const Target target = supported.as(wanted.kind);
    if (target.suffix == wanted.suffix && needs.has_features(target.sm) &&
        judge_target(target, pool.device()).fit == Fit::yes)
      newest = target;
  }
  return newest;
}

void Planner::add_fallback_ptx(Choice& choice, const CodeNeeds& needs) const {
  if (choice.plain.empty()) return;
  const int newest = *choice.plain.rbegin();
  choice.add({ImageKind::ptx, newest}, "PTX for GPUs newer than " + capability_name(newest));

  const int oldest = std::ranges::min(choice.list(), {}, &Target::sm).sm;
  const std::vector<int> gaps = find_gaps(choice.list(), oldest, needs);
  if (gaps.empty()) return;
  // PTX of a planned target costs no further compile. Only a later major is worth one.
  std::pair<bool, int> best;  // whether it is preferred, and its sm
  for (const Target& target : toolkit_.targets) {
    const Fit fit = judge_target({ImageKind::ptx, target.sm}, Device{gaps.front()}).fit;
    const bool starts_a_major = target.sm % 10 == 0 && target.sm != thor_sm;
    if (fit == Fit::yes && needs.has_features(target.sm))
      best = std::max(best, {choice.plain.contains(target.sm) || starts_a_major, target.sm});
  }
  choice.add({ImageKind::ptx, best.second},
             "PTX for " + list_capabilities(gaps) + ", which no cubin serves");
}

// nvcc refuses sm_100 beside sm_100f, and the two run on the same GPUs.
void Planner::merge_plain_into_family(Choice& choice) {
  for (const Target& target : choice.list()) {
    if (target.kind != ImageKind::cubin || target.suffix != Suffix::family) continue;
    const auto plain = choice.targets.extract({ImageKind::cubin, target.sm});
    if (!plain) continue;
    for (const std::string& pool : plain.mapped().pools) choice.add_pool(target, pool);
    add(as_warning({code::target_changed,
                    fmt::format("{} is left out: nvcc cannot build it beside {}, which runs on the "
                                "same GPUs",
                                plain.key(), target)}));
  }
}

void Planner::warn_if_uncertain(const Choice& choice, const Pool& pool) {
  Diagnostic diagnostic = as_warning(
      {code::uncertain_pool, describe(pool) + " may be unable to run any of the planned images",
       pool.location});
  bool has_doubt = false;
  for (const Target& target : choice.list()) {
    const Fit fit = judge_for(target, pool).fit;
    if (fit == Fit::yes) return;
    has_doubt |= fit == Fit::unknown;
    if (judge_target(target, pool.device()).fit != Fit::no)
      diagnostic.notes.push_back(explain_for(target, pool));
  }
  if (has_doubt) add(std::move(diagnostic));
}

ImageTraits Planner::traits_of(const Target& target) const {
  if (policy_.lower_ptx && target.kind == ImageKind::ptx) return lowered(target, toolkit_);
  return toolkit_.traits(target, compression());
}

Judgement Planner::judge_for(const Target& target, const Pool& pool) const {
  return judge(traits_of(target), pool.device());
}

std::string Planner::explain_for(const Target& target, const Pool& pool) const {
  return explain(judge_for(target, pool).reason, traits_of(target), pool.device());
}

void Planner::add(Diagnostic diagnostic) {
  if (problems_.insert(diagnostic.problem).second) diagnostics_.push_back(std::move(diagnostic));
}

std::vector<Diagnostic> Planner::finish() const {
  std::vector<Diagnostic> errors;
  std::string advice;
  for (Diagnostic diagnostic : diagnostics_) {
    if (diagnostic.severity != Severity::error) continue;
    if (diagnostic.code == code::toolkit_too_old || diagnostic.code == code::target_removed ||
        diagnostic.code == code::driver_too_old) {
      if (advice.empty())
        advice = advise_toolkit(transformed(asked_, [](const auto& each) { return each.second; }));
      diagnostic.helps.push_back(advice);
    }
    errors.push_back(std::move(diagnostic));
  }
  if (!errors.empty()) throw Error(errors, Exit::finding);
  return diagnostics_;
}

}  // namespace cubinet::fleet
