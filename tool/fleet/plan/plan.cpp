#include "fleet/plan/plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/gpu.h"
#include "fleet/plan/planner.h"
#include "fleet/plan/toolkit_advice.h"
#include "toolkit/command_targets.h"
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

// It is stored without compression, since it is meant for drivers that the fleet does not name.
ImageTraits at_best_lowered(ImageTraits ptx) {
  ptx.compression = Compression::none;
  const std::optional<Version> first = lifetime_of(ptx.target).first;
  if (const std::optional<Version> version = first ? ptx_of_cuda(*first) : std::nullopt)
    ptx.ptx = std::min(ptx.ptx, std::max(*version, lowest_ptx));
  return ptx;
}

std::vector<Target> targets_of(const std::vector<PlannedTarget>& planned) {
  return transformed(planned, &PlannedTarget::target);
}

std::string targets_in_words(const std::vector<Target>& targets) {
  return list_in_words(transformed(targets, [](const Target& t) { return to_string(t); }));
}

Arguments gencode_flags(const std::vector<Target>& targets) {
  return transformed(targets, toolkit::gencode_flag);
}

std::string cmake_architectures(const std::vector<Target>& targets) {
  std::vector<std::string> entries;
  for (const auto& [target, kinds] : by_architecture(targets)) {
    entries.push_back(architecture_name(target));
    if (kinds.cubin != kinds.ptx) entries.back() += kinds.cubin ? "-real" : "-virtual";
  }
  return join(entries, ";");
}

bool torch_can_name(const Target& target) {
  return is_in(" 35 37 50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 103 110 120 121 ",
               std::to_string(target.sm)) &&
         target.suffix != Suffix::family;
}

std::vector<Target> without_families(const std::vector<Target>& targets) {
  std::set<Target> all;
  for (const Target& target : targets) {
    const bool is_family = target.suffix == Suffix::family;
    all.insert({target.kind, target.sm, is_family ? Suffix::arch : target.suffix});
    if (!is_family || target.kind != ImageKind::cubin) continue;
    for (const Generation& generation : known_generations())
      if (const Target member{target.kind, generation.sm, Suffix::arch};
          meets(member.sm, target) && torch_can_name(member))
        all.insert(member);
  }
  return {all.begin(), all.end()};
}

std::string torch_architectures(const std::vector<Target>& targets) {
  std::vector<std::string> entries;
  for (const auto& [target, kinds] : by_architecture(without_families(targets))) {
    std::string entry = architecture_name(target);
    entry.insert(std::to_string(target.sm).size() - 1, ".");
    entries.push_back(kinds.ptx ? entry + "+PTX" : entry);
  }
  return join(entries, ";");
}

}  // namespace cubinet::fleet
