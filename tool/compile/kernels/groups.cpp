#include "compile/kernels/groups.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "compile/kernels/live_ir.h"
#include "compile/kernels/shared_constants.h"
#include "util/append.h"

namespace cubinet::compile {
namespace {

using formats::IrGlobal;
using formats::IrId;
using formats::IrModule;

// An estimate, for which a recursive call counts as nothing.
class Weights {
 public:
  explicit Weights(const IrModule& module) : module_(module), known_(module.globals.size()) {}

  uint64_t of(IrId function, int depth = 0) {
    constexpr uint64_t heaviest = uint64_t{1} << 40;
    constexpr int deepest = 500;
    if (known_[function] || depth > deepest) return known_[function].value_or(0);
    known_[function] = 0;
    uint64_t weight = module_.globals[function].instructions;
    for (const IrId edge : module_.nodes[function].edges)
      if (edge < known_.size() && module_.globals[edge].is_function)
        weight = std::min(weight + of(edge, depth + 1), heaviest);
    known_[function] = weight;
    return weight;
  }

 private:
  const IrModule& module_;
  std::vector<std::optional<uint64_t>> known_;
};

// Whether what the optimiser makes of a global can depend on all of its users together.
bool ties_its_users(const IrGlobal& global, uint64_t weight, int llvm_version) {
  constexpr uint64_t surely_inlined = 2000;
  if (!global.is_defined) return false;
  if (!global.is_function) return !global.text;
  if (global.is_kernel || global.is_never_inlined) return true;
  // A function that is large, or lately one that never returns, is inlined into a sole caller only.
  return !global.is_always_inlined &&
         (weight > surely_inlined || (global.never_returns && llvm_version > 20));
}

// The roots, with what `llvm.used` lists in place of the list.
std::vector<IrId> kept_variables(const IrModule& module) {
  std::vector<IrId> kept;
  for (const IrId root : roots_of(module)) {
    const bool is_list = module.globals[root].name.starts_with("llvm.");
    for (const IrId id : is_list ? Closure(module, {root}, true).globals() : std::vector{root})
      if (!module.globals[id].is_kernel && !module.globals[id].name.starts_with("llvm."))
        kept.push_back(id);
  }
  return kept;
}

void find_globals_and_digest(KernelGroup& group, const IrModule& module, const Closure& kept,
                             const VaryingParameters& varying) {
  std::vector<IrId> roots = group.kernels;
  roots.push_back(module.settings);
  const Closure closure(module, roots);
  group.globals = closure.globals();
  Hasher hasher;
  for (const IrId id : group.globals) {
    hasher.add(kept.contains(id) ? 1 : 0);
    for (const bool varies : varying[id]) hasher.add(varies ? 1 : 0);
  }
  group.digest = hasher.add(closure.digest()).finish();
}

}  // namespace

std::vector<KernelGroup> group_kernels(const IrModule& module) {
  if (module.numbers_its_assembly) throw CannotSplice("assembly with `%=`");
  std::vector<IrId> roots = kept_variables(module);
  roots.push_back(module.settings);
  const Closure kept(module, roots);
  for (const IrId id : kept.globals())
    if (module.globals[id].is_function) throw CannotSplice("a function that no kernel owns");

  // Union-find over the globals, of which only kernels are ever leaders.
  std::vector<IrId> leaders(module.globals.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](IrId id) {
    while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
    return id;
  };
  Weights weights(module);
  std::vector<IrId> kernels = roots_of(module);
  std::erase_if(kernels, [&](IrId id) { return !module.globals[id].is_kernel; });
  for (const IrId kernel : kernels) {
    if (!module.globals[kernel].is_defined) throw CannotSplice("a kernel of another module");
    const Closure closure(module, {kernel});
    for (const IrId id : closure.globals())
      if (!kept.contains(id) &&
          ties_its_users(module.globals[id], weights.of(id), module.llvm_version))
        leaders[leader_of(id)] = leader_of(kernel);
  }

  std::vector<KernelGroup> groups{{.globals = kept.globals(), .digest = kept.digest()}};
  std::map<IrId, size_t> places;
  for (const IrId kernel : kernels) {
    const auto [place, is_new] = places.try_emplace(leader_of(kernel), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].kernels.push_back(kernel);
    groups[place->second].weight += weights.of(kernel);
  }
  const VaryingParameters varying = find_varying_parameters(module, kernels);
  for (KernelGroup& group : std::span(groups).subspan(1))
    find_globals_and_digest(group, module, kept, varying);
  return groups;
}

std::vector<size_t> find_companions(const IrModule& module, const std::vector<KernelGroup>& groups,
                                    const std::vector<size_t>& wanted) {
  std::vector<IrId> all;
  for (const KernelGroup& group : groups) append(all, group.kernels);
  const VaryingParameters in_whole = find_varying_parameters(module, all);
  std::vector<IrId> live;
  std::set<IrId> reached;
  for (const size_t group : wanted) {
    append(live, groups[group].kernels);
    reached.insert(groups[group].globals.begin(), groups[group].globals.end());
  }
  // With more kernels, more parameters vary and never fewer.
  const auto shortfall = [&](std::vector<IrId> kernels) {
    append(kernels, live);
    const VaryingParameters in_part = find_varying_parameters(module, kernels);
    ptrdiff_t count = 0;
    for (const IrId id : reached)
      count += std::ranges::count(in_whole[id], true) - std::ranges::count(in_part[id], true);
    return count;
  };

  std::vector<size_t> lightest_first(groups.size());
  std::iota(lightest_first.begin(), lightest_first.end(), 0);
  std::ranges::stable_sort(lightest_first, {}, [&](size_t i) { return groups[i].weight; });
  std::vector<size_t> companions;
  ptrdiff_t left = shortfall({});
  for (const size_t group : lightest_first) {
    if (left == 0) break;
    if (const ptrdiff_t now = shortfall(groups[group].kernels); now < left) {
      left = now;
      companions.push_back(group);
      append(live, groups[group].kernels);
    }
  }
  if (left != 0) throw CannotSplice("constants that depend on many kernels");
  return companions;
}

}  // namespace cubinet::compile
