#include "fleet/plan/plan_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "fleet/codes.h"
#include "fleet/pool_json.h"
#include "util/append.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

constexpr size_t pools_shown = 4;

std::string render_targets(const std::vector<PlannedTarget>& targets) {
  Table table({"Target", "Pools", "Driver", "Reason"});
  for (const PlannedTarget& planned : targets) {
    const Version cuda = least_cuda(planned.traits);
    const auto branch = first_branch_with(cuda);
    table.add({to_string(planned.target),
               planned.pools.empty() ? "-" : list_in_words(planned.pools, pools_shown),
               (branch ? std::to_string(*branch) : "CUDA " + to_string(cuda)) + '+',
               planned.reason});
  }
  return table.render();
}

template <typename AnyPlan>
std::string render_settings(const AnyPlan& plan, const toolkit::Toolkit& toolkit) {
  if (!toolkit.version.known()) return "Toolkit: none is needed\n";
  return fmt::format("Toolkit: CUDA {} ({})\nCompression: {}; {}\n",
                     printable(toolkit.full_version), printable(toolkit.nvcc.string()),
                     plan.compression, printable(plan.compression_reason));
}

bool lowers_ptx(const BundlePlan& plan) {
  return std::ranges::any_of(plan.modules, [](const ModulePlan& module) {
    return std::ranges::any_of(module.variants, &VariantPlan::lower_ptx);
  });
}

void add_targets(Json& object, const std::vector<PlannedTarget>& planned) {
  Json& list = object["targets"] = Json::array();
  for (const PlannedTarget& entry : planned) {
    const Version cuda = least_cuda(entry.traits);
    const auto branch = first_branch_with(cuda);
    list.push_back({{"target", to_string(entry.target)},
                    {"kind", to_string(entry.target.kind)},
                    {"pools", entry.pools},
                    {"reason", entry.reason},
                    {"least_cuda", to_string(cuda)},
                    {"least_driver", or_null(branch)}});
  }
  const std::vector<Target> targets = targets_of(planned);
  object["nvcc"] = gencode_flags(targets);
  object["cmake"] = cmake_architectures(targets);
  object["torch"] = torch_architectures(targets);
}

template <typename AnyPlan>
Json settings_json(const AnyPlan& plan, const toolkit::Toolkit& toolkit) {
  const auto describe_pool = [](const Pool& pool) { return pool_json(pool, Json::object()); };
  if (!toolkit.version.known())
    return {{"toolkit", nullptr},
            {"compression", nullptr},
            {"pools", transformed(plan.pools, describe_pool)}};
  return {{"toolkit",
           {{"nvcc", toolkit.nvcc.string()},
            {"version", toolkit.full_version},
            {"ptx", to_string(toolkit.ptx)}}},
          {"compression",
           {{"method", to_string(plan.compression)},
            {"reason", plan.compression_reason},
            {"flags", toolkit.compression_flags(plan.compression)}}},
          {"pools", transformed(plan.pools, describe_pool)}};
}

}  // namespace

std::string render_plan(const Plan& plan, const toolkit::Toolkit& toolkit) {
  return render_targets(plan.targets) + '\n' + render_settings(plan, toolkit);
}

std::string render_plan(const BundlePlan& plan, const toolkit::Toolkit& toolkit) {
  std::string text;
  for (const ModulePlan& module : plan.modules) {
    const std::string name = module.name + (module.optional ? " (optional)" : "");
    if (module.variants.empty()) text += printable(name) + ": no pool can use it\n\n";
    for (const VariantPlan& variant : module.variants) {
      std::string title = name + ": " + variant.config.source;
      if (variant.config.requirement)
        title += ", requires " + to_string(*variant.config.requirement);
      text += printable(title) + '\n' + render_targets(variant.reasons) + '\n';
    }
  }
  text += render_settings(plan, toolkit);
  if (lowers_ptx(plan))
    text += "PTX: lowered; its drivers above are the best case, and the build decides\n";
  return text;
}

void print_plan_json(const Plan& plan, const toolkit::Toolkit& toolkit) {
  Json json = settings_json(plan, toolkit);
  add_targets(json, plan.targets);
  json["diagnostics"] = to_json(plan.diagnostics);
  print_json(json);
}

void print_plan_json(const BundlePlan& plan, const toolkit::Toolkit& toolkit) {
  Json json = settings_json(plan, toolkit);
  json["storage"] = to_string(plan.storage);
  json["lower_ptx"] = lowers_ptx(plan);
  for (const ModulePlan& module : plan.modules) {
    Json variants = Json::array();
    for (const VariantPlan& variant : module.variants) {
      const VariantConfig& config = variant.config;
      Json entry{{"source", config.source},
                 {"requires", config.requirement ? Json(to_string(*config.requirement)) : Json()},
                 {"flags", config.flags},
                 {"prebuilt", config.prebuilt != nullptr}};
      add_targets(entry, variant.reasons);
      variants.push_back(std::move(entry));
    }
    json["modules"].push_back(
        {{"name", module.name}, {"optional", module.optional}, {"variants", variants}});
  }
  json["diagnostics"] = to_json(plan.diagnostics);
  print_json(json);
}

std::vector<Diagnostic> cmake_caveats(const std::vector<Target>& targets) {
  if (std::ranges::count(targets, Suffix::family, &Target::suffix) == 0) return {};
  return {as_note({.code = code::list_caveat,
                   .problem = "CMake accepts `f` targets only from 3.31.8 and 4.0.2",
                   .helps = {"with an older CMake, use the flags from `--format nvcc`"}})};
}

std::vector<Diagnostic> torch_caveats(const std::vector<Target>& targets) {
  std::vector<Diagnostic> caveats;
  for (const Target& target : targets) {
    const Target cubin = target.as(ImageKind::cubin);
    if (target != cubin && std::ranges::count(targets, cubin) > 0) continue;
    if (target.suffix == Suffix::family)
      caveats.push_back(
          as_note({.code = code::list_caveat,
                   .problem = fmt::format("PyTorch refuses {}, so the list has {} in its place",
                                          target, targets_in_words(without_families({target})))}));
    else if (target != cubin)
      caveats.push_back(
          as_note({.code = code::list_caveat,
                   .problem = fmt::format("PyTorch cannot name {} alone, so the list adds {}",
                                          target, cubin)}));
    if (!torch_can_name({.sm = target.sm}))
      caveats.push_back(as_warning(
          {.code = code::list_caveat,
           .problem = fmt::format("PyTorch 2.11 refuses `{}` as an unknown architecture",
                                  capability_name(target.sm)),
           .helps = {"unless yours accepts it, put the flags from `--format nvcc` in the "
                     "extension's `extra_compile_args`"}}));
  }
  return caveats;
}

}  // namespace cubinet::fleet
