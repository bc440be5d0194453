#include "fleet/plan/bundle_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "fleet/codes.h"
#include "fleet/plan/planner.h"
#include "fleet/plan/prebuilt_plan.h"
#include "fleet/plan/prebuilt_requirements.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

CodeNeeds needs_of(const VariantConfig& variant) {
  CodeNeeds needs{variant.requirement, {variant.launch}};
  for (const auto& [name, launch] : variant.kernels) needs.launches.push_back(launch);
  return needs;
}

// As for the loader, `optional` excuses only the GPUs that no variant is meant for.
bool optional_would_excuse(ModuleConfig module, const Pool& pool) {
  if (!std::exchange(module.optional, true)) {
    for (VariantConfig& variant : module.variants)
      if (variant.implied_requirement) variant.requirement.reset();
    imply_requirements(module);
  }
  return std::ranges::none_of(
      module.variants, [&](const auto& variant) { return needs_of(variant).admits(pool.sm); });
}

class ModulePlanner {
 public:
  ModulePlanner(const ModuleConfig& module, const BundleConfig& bundle, Planner& planner)
      : module_(module), bundle_(bundle), planner_(planner) {
    for (const VariantConfig& variant : module.variants)
      if (variant.prebuilt)
        prebuilt_.try_emplace(&variant, variant, needs_of(variant), bundle, planner.pools());
  }

  ModulePlan plan() {
    ModulePlan plan{module_.name, module_.optional};
    for (const VariantConfig& variant : module_.variants) {
      std::vector<PlannedTarget> planned = targets_for(variant);
      if (!planned.empty())
        plan.variants.push_back(
            {variant, targets_of(planned), std::move(planned), bundle_.policy.lower_ptx});
      else
        planner_.add(
            as_note({.code = code::unused_variant,
                     .problem = fmt::format("no pool can use `{}` of module `{}`, so it is {}",
                                            variant.source, module_.name,
                                            variant.prebuilt ? "left out" : "not built"),
                     .location = variant.location,
                     .notes = {obstacle(variant, planner_.pools().back())}}));
    }
    for (const Pool& pool : planner_.pools()) check_served(pool);
    return plan;
  }

 private:
  std::vector<PlannedTarget> targets_for(const VariantConfig& variant) {
    if (!variant.prebuilt) return planner_.plan(needs_of(variant));
    const PrebuiltPlanner& prebuilt = prebuilt_.at(&variant);
    for (Diagnostic& remark : prebuilt.remarks()) planner_.add(std::move(remark));
    return prebuilt.plan();
  }

  // A clause; or empty if the variant serves the pool.
  std::string obstacle(const VariantConfig& variant, const Pool& pool) const {
    if (variant.prebuilt) return prebuilt_.at(&variant).obstacle(pool);
    const std::string predicate = needs_of(variant).obstacle(pool.sm);
    return predicate.empty() ? "" : "it " + predicate;
  }

  void check_served(const Pool& pool) {
    Diagnostic diagnostic{
        .code = code::unserved_pool,
        .problem = fmt::format("no variant of module `{}` serves {}", module_.name, describe(pool)),
        .location = module_.variants.front().location,
        .helps = {"add a variant for it: a [[module]] with the same `name`"}};
    for (const VariantConfig& variant : module_.variants) {
      const std::string clause = obstacle(variant, pool);
      if (clause.empty()) return;
      const CodeNeeds needs = needs_of(variant);
      const std::string advice = variant.prebuilt ? prebuilt_.at(&variant).driver_advice(pool) : "";
      if (!advice.empty() && diagnostic.helps.size() == 1) diagnostic.helps.push_back(advice);
      diagnostic.notes.push_back(
          variant.prebuilt ? fmt::format("`{}`: {}", variant.source, clause)
                           : fmt::format("`{}` {}", variant.source, needs.obstacle(pool.sm)));
    }
    const bool can_be_excused = optional_would_excuse(module_, pool);
    if (module_.optional && can_be_excused) return;
    if (module_.optional)
      diagnostic.notes.emplace_back("`optional` excuses only GPUs that meet no `requires`");
    else if (can_be_excused)
      diagnostic.helps.emplace_back("or declare the gap with `optional = true`");
    planner_.add(std::move(diagnostic));
  }

  const ModuleConfig& module_;
  const BundleConfig& bundle_;
  Planner& planner_;
  std::map<const VariantConfig*, PrebuiltPlanner> prebuilt_;
};

}  // namespace

std::vector<PlannedPool> BundlePlan::recorded_pools() const {
  return transformed(pools, &Pool::for_manifest);
}

BundlePlan plan_bundle(const BundleConfig& config, const toolkit::Toolkit& toolkit) {
  Planner planner(config.fleet, toolkit, config.policy);
  BundlePlan plan{planner.compression(), planner.compression_reason()};
  plan.storage = config.policy.storage;
  plan.pools = planner.pools();
  for (const ModuleConfig& module : config.modules)
    plan.modules.push_back(ModulePlanner(module, config, planner).plan());
  plan.diagnostics = planner.finish();
  return plan;
}

}  // namespace cubinet::fleet
