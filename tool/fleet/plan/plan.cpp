#include "fleet/plan/plan.h"

#include <map>

#include "fleet/plan/planner.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

struct Kinds {
  bool cubin = false;
  bool ptx = false;
};

std::map<Target, Kinds> by_architecture(const std::vector<Target>& targets) {
  std::map<Target, Kinds> all;
  for (const Target& target : targets) {
    Kinds& kinds = all[target.as(ImageKind::cubin)];
    (target.kind == ImageKind::ptx ? kinds.ptx : kinds.cubin) = true;
  }
  return all;
}

}  // namespace

Plan make_plan(const Fleet& fleet, const toolkit::Toolkit& toolkit, const Policy& policy) {
  Planner planner(fleet, toolkit, policy);
  Plan plan{.pools = planner.pools(),
            .targets = planner.plan({}),
            .compression = planner.compression(),
            .compression_reason = planner.compression_reason()};
  plan.diagnostics = planner.finish();
  return plan;
}

std::vector<Target> targets_of(const std::vector<PlannedTarget>& planned) {
  return transformed(planned, &PlannedTarget::target);
}

Arguments gencode_flags(const std::vector<Target>& targets) {
  Arguments flags;
  for (const Target& target : targets)
    flags.push_back(fmt::format("-gencode=arch={},code={}", target.as(ImageKind::ptx), target));
  return flags;
}

std::string cmake_architectures(const std::vector<Target>& targets) {
  std::vector<std::string> entries;
  for (const auto& [target, kinds] : by_architecture(targets)) {
    entries.push_back(architecture_name(target));
    if (kinds.cubin != kinds.ptx) entries.back() += kinds.cubin ? "-real" : "-virtual";
  }
  return join(entries, ";");
}

std::string torch_architectures(const std::vector<Target>& targets) {
  std::vector<std::string> entries;
  for (const auto& [target, kinds] : by_architecture(targets)) {
    std::string entry = architecture_name(target);
    entry.insert(std::to_string(target.sm).size() - 1, ".");
    entries.push_back(kinds.ptx ? entry + "+PTX" : entry);
  }
  return join(entries, ";");
}

}  // namespace cubinet::fleet
