#include "fleet/cmake/target_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "fleet/codes.h"
#include "fleet/plan/planner.h"
#include "toolkit/codes.h"
#include "toolkit/nvcc_options.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

std::optional<Fleet> narrowed_fleet(const TargetRequest& request, const toolkit::Toolkit& toolkit) {
  if (request.pool.empty()) return std::nullopt;
  Fleet fleet = request.fleet;
  if (fleet.shorthand != Fleet::Shorthand::none)
    fleet = fleet_of_targets(expand(fleet.shorthand, toolkit.targets));

  const auto found = std::ranges::find(fleet.pools, request.pool, &Pool::name);
  if (found == fleet.pools.end()) return std::nullopt;
  std::erase_if(fleet.targets, [&](const Target& target) { return target.sm != found->sm; });
  std::erase_if(fleet.pools, [&](const Pool& pool) { return pool.name != request.pool; });
  return fleet;
}

std::string subject_of(const TargetRequest& request) {
  return request.in_project ? "the project" : '`' + request.name + '`';
}

std::string advice_for_lost(const Target& own, const Pool& pool, const TargetRequest& request) {
  const Target cubin = own.as(ImageKind::cubin);
  // Its sources may not compile for the other pools at all.
  const bool is_only_for_such_gpus =
      std::ranges::count(request.replaced, Suffix::none, &Target::suffix) == 0 &&
      std::ranges::any_of(request.fleet.pools, [&](const Pool& other) {
        return std::ranges::none_of(request.replaced,
                                    [&](const Target& each) { return meets(other.sm, each); });
      });
  if (is_only_for_such_gpus)
    return fmt::format(
        "name the files that need it: cubinet_sources({} SOURCES <file> REQUIRES {})", request.name,
        cubin);
  if (request.fleet.is_architecture_list())
    return fmt::format("list `{}` in place of `{}`", architecture_name(own), pool.sm);
  return fmt::format("ask for it in the fleet: give pool `{}` the GPU `{}`", pool.name, cubin);
}

// The check cannot see this loss: a kernel that is empty on every target is no stub.
void warn_of_lost_features(const TargetRequest& request, const TargetPlan& plan, Planner& planner) {
  std::vector<Target> kept = plan.targets;
  for (const DeclaredSource& source : request.sources) kept.push_back(source.requirement);
  for (const Target& own : request.replaced) {
    const auto has_its_features = [&](const Target& target) {
      return target.suffix >= own.suffix && meets(target.sm, own);
    };
    const auto pool =
        std::ranges::find_if(plan.pools, [&](const Pool& each) { return meets(each.sm, own); });
    if (own.suffix == Suffix::none || std::ranges::any_of(kept, has_its_features) ||
        pool == plan.pools.end())
      continue;
    planner.add(as_warning(
        {.code = code::target_changed,
         .problem = fmt::format("{} had {} among its own architectures, and the plan lacks it",
                                subject_of(request), architecture_name(own)),
         .notes =
             {"code that needs its features may now not compile, or be empty and pass the check"},
         .helps = {advice_for_lost(own, *pool, request)}}));
  }
}

void remark_on_own_choices(const TargetRequest& request, Planner& planner) {
  if (request.is_default)
    planner.add(as_warning(
        {.code = code::no_fleet,
         .problem = fmt::format("the architecture list of {} is merely nvcc's default",
                                subject_of(request)),
         .helps = {"give FLEET, GPUS or ARCHITECTURES",
                   "or set CMAKE_CUDA_ARCHITECTURES before project() enables CUDA: after that, "
                   "`set(... CACHE ...)` has no effect"}}));
  if (request.takes_flags)
    planner.add(as_note({.code = code::reserved_flag,
                         .problem = "in adopted targets, the plan replaces the `-gencode` and "
                                    "`-arch` flags of CMAKE_CUDA_FLAGS"}));
}

// nvcc writes such a file for one architecture.
Target only_target(const TargetRequest& request, const TargetPlan& plan) {
  const Target oldest = std::ranges::min(plan.targets, {}, &Target::sm);
  const auto serves_all = [&](const Target& target) {
    return std::ranges::all_of(
        plan.pools, [&](const Pool& pool) { return serves({target}, target.kind, pool); });
  };
  const ImageKind kind = request.output == "CUBIN" ? ImageKind::cubin : ImageKind::ptx;
  for (const Target& target : {oldest.as(kind), Target{kind, oldest.sm}})
    if (serves_all(target)) return target;
  throw as_finding(
      {.code = code::unserved_pool,
       .problem = fmt::format("`{}` has CUDA_{}_COMPILATION, and no one target serves every pool",
                              request.name, request.output),
       .helps = {
           "use CUDA_FATBIN_COMPILATION, or give it a fleet of one GPU with cubinet_target"}});
}

void warn_of_unassembled_ptx(const std::vector<Target>& targets, Planner& planner) {
  for (const Target& target : targets) {
    const Target cubin = target.as(ImageKind::cubin);
    if (target.kind != ImageKind::ptx || std::ranges::count(targets, cubin) != 0) continue;
    planner.add(
        as_warning({.code = code::uncertain_pool,
                    .problem = fmt::format(
                        "{} is listed without {}, so the build never assembles it", target, cubin),
                    .notes = {"an instruction that it lacks fails only when a driver compiles it"},
                    .helps = {fmt::format("list {} as well", cubin)}}));
  }
}

// A device link for sm_90 leaves out what was compiled for sm_90a, while one for sm_90a takes
// both. So a narrower target replaces a wider one whose pools it serves.
class LinkTargets {
 public:
  explicit LinkTargets(const std::vector<Pool>& pools) : pools_(pools) {}

  void add(const std::vector<PlannedTarget>& planned) {
    for (const PlannedTarget& entry : planned)
      served_[entry.target].insert(entry.pools.begin(), entry.pools.end());
  }

  std::vector<Target> list() const {
    std::vector<Target> targets;
    for (const auto& entry : served_)
      if (std::ranges::none_of(served_,
                               [&](auto& other) { return replaces(other.first, entry.first); }))
        targets.push_back(entry.first);
    return targets;
  }

 private:
  bool replaces(const Target& narrow, const Target& wide) const {
    if (narrow.kind != ImageKind::cubin || wide.kind != ImageKind::cubin || narrow.sm != wide.sm ||
        narrow.suffix <= wide.suffix)
      return false;
    return std::ranges::all_of(pools_, [&](const Pool& pool) {
      return !served_.at(wide).contains(pool.name) ||
             judge_target(narrow, pool.device()).fit == judge_target(wide, pool.device()).fit;
    });
  }

  const std::vector<Pool>& pools_;
  std::map<Target, std::set<std::string>> served_;
};

}  // namespace

TargetPlan plan_target(const TargetRequest& request, const toolkit::Toolkit& toolkit) {
  const std::optional<Fleet> narrowed = narrowed_fleet(request, toolkit);
  Planner planner(narrowed.value_or(request.fleet), toolkit, request.policy);
  LinkTargets link(planner.pools());
  const auto plan_for = [&](const CodeNeeds& needs) {
    const std::vector<PlannedTarget> planned = planner.plan(needs);
    link.add(planned);
    return targets_of(planned);
  };

  TargetPlan plan{
      .pools = planner.pools(), .is_narrowed = narrowed.has_value(), .targets = plan_for({})};
  for (const DeclaredSource& source : request.sources)
    plan.sources.push_back({source, plan_for({source.requirement})});
  for (const Target& requirement : request.linked_requirements) plan_for({requirement});
  plan.link_targets = link.list();

  const std::vector<std::string_view> words = split(request.flags, " \t;:=>\"'");
  const auto flag_that = [&](toolkit::Picks picks) {
    return std::ranges::find(words, picks,
                             [](auto word) { return toolkit::find_nvcc_option(word).picks; });
  };
  if (flag_that(toolkit::Picks::compression) == words.end())
    plan.compression = planner.compression();
  if (const auto flag = flag_that(toolkit::Picks::targets); flag != words.end())
    planner.add(as_warning(
        {.code = code::reserved_flag,
         .problem = fmt::format("the project's own `{}` adds to the planned targets of {}", *flag,
                                subject_of(request)),
         .helps = {"remove it from the target's compile options or CMAKE_CUDA_FLAGS",
                   "cubinet takes it out of CMAKE_CUDA_FLAGS itself if it is given a fleet in the "
                   "target's directory, or by cubinet_project before add_subdirectory"}}));

  warn_of_lost_features(request, plan, planner);
  remark_on_own_choices(request, planner);
  if (request.fleet.is_architecture_list()) warn_of_unassembled_ptx(plan.targets, planner);

  plan.diagnostics = planner.finish();
  if (!request.output.empty()) plan.targets = {only_target(request, plan)};
  // Leaving GPUs out is the purpose of narrowing.
  if (plan.is_narrowed)
    std::erase_if(plan.diagnostics, [](auto& told) { return told.code == code::uncovered_gpus; });
  return plan;
}

}  // namespace cubinet::fleet
