#include "fleet/plan/bundle_plan.h"

#include "fleet/codes.h"
#include "fleet/plan/planner.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

CodeNeeds needs_of(const VariantConfig& variant) {
  CodeNeeds needs{variant.requirement, {variant.launch}};
  for (const auto& [name, launch] : variant.kernels) needs.launches.push_back(launch);
  return needs;
}

void check_served(const ModuleConfig& module, const Pool& pool, Planner& planner) {
  Diagnostic diagnostic{
      .code = code::unserved_pool,
      .problem = fmt::format("no variant of module `{}` serves {}", module.name, describe(pool)),
      .location = module.variants.front().location,
      .helps = {"add a variant for it: a [[module]] with the same `name`",
                "or declare the gap with `optional = true`"}};
  for (const VariantConfig& variant : module.variants) {
    const std::string obstacle = needs_of(variant).obstacle(pool.sm);
    if (obstacle.empty()) return;
    diagnostic.notes.push_back(fmt::format("`{}` {}", variant.source, obstacle));
  }
  planner.add(std::move(diagnostic));
}

ModulePlan plan_module(const ModuleConfig& module, const Policy& policy, Planner& planner) {
  ModulePlan plan{module.name, module.optional};
  for (const VariantConfig& variant : module.variants) {
    const CodeNeeds needs = needs_of(variant);
    std::vector<PlannedTarget> planned = planner.plan(needs);
    if (!planned.empty())
      plan.variants.push_back({variant, targets_of(planned), std::move(planned), policy.lower_ptx});
    else
      planner.add(
          as_note({.code = code::unused_variant,
                   .problem = fmt::format("no pool can use `{}` of module `{}`, so it is not built",
                                          variant.source, module.name),
                   .location = variant.location,
                   .notes = {"it " + needs.obstacle(planner.pools().back().sm)}}));
  }
  if (!module.optional)
    for (const Pool& pool : planner.pools()) check_served(module, pool, planner);
  return plan;
}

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
    plan.modules.push_back(plan_module(module, config.policy, planner));
  plan.diagnostics = planner.finish();
  return plan;
}

}  // namespace cubinet::fleet
