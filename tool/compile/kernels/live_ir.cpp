#include "compile/kernels/live_ir.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace cubinet::compile {
namespace {

using formats::IrId;
using formats::IrModule;

// A pass that walks a global's uses meets them in an order which the bitcode records, as a
// permutation of the order in which they are read. Dead functions have uses too, so this is
// the permutation that is left without theirs; or nothing, if that moves none.
std::vector<uint64_t> order_of_live_uses(const IrModule& module, IrId node, const Closure& live) {
  const std::vector<uint64_t>& order = module.use_orders.at(node);
  std::vector<bool> is_live;
  for (IrId user = 0; user < module.globals.size(); ++user)
    if (module.globals[user].is_function)
      is_live.insert(is_live.end(), std::ranges::count(module.nodes[user].edges, node),
                     live.contains(user));
  // Constants use it as well, and their places are not known.
  if (is_live.size() != order.size()) return order;

  std::vector<uint64_t> kept;
  for (size_t i = 0; i < order.size(); ++i)
    if (is_live[order.size() - 1 - i]) kept.push_back(order[i]);
  if (std::ranges::is_sorted(kept)) return {};
  std::vector<uint64_t> ranks(kept.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::sort(ranks, {}, [&](uint64_t i) { return kept[i]; });
  return ranks;
}

}  // namespace

Closure::Closure(const IrModule& module, const std::vector<IrId>& roots, bool stops_at_globals,
                 const Edges& not_followed) {
  for (const IrId root : roots) hasher_.add(meet(root));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (size_t next = 0; next < nodes_.size(); ++next) {
    const IrId id = nodes_[next];
    if (id < module.globals.size()) globals_.push_back(id);
    if (id < module.globals.size() && stops_at_globals && next >= roots.size()) continue;
    hasher_.add(module.nodes[id].fields).add(module.nodes[id].edges.size());
    for (const IrId edge : module.nodes[id].edges)
      hasher_.add(not_followed.contains({id, edge}) ? SIZE_MAX : meet(edge));
  }
  without_order_ = hasher_.finish();
  for (const IrId id : globals_)
    if (const formats::IrGlobal& global = module.globals[id]; !global.is_literal())
      hasher_.add(std::string_view(global.name).substr(global.stem().size()));
  // Passes take the functions in the module's order.
  for (const IrId id : std::set(globals_.begin(), globals_.end()))
    if (module.globals[id].instructions > 0) hasher_.add(meet(id));
}

size_t Closure::meet(IrId node) {
  const auto [entry, is_new] = numbers_.try_emplace(node, nodes_.size());
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

std::vector<IrId> roots_of(const IrModule& module) {
  std::vector<IrId> roots;
  for (IrId id = 0; id < module.globals.size(); ++id)
    if (module.globals[id].is_root || module.globals[id].is_kernel) roots.push_back(id);
  return roots;
}

Digest digest_of_live_ir(const IrModule& module) {
  std::vector<IrId> roots = roots_of(module);
  roots.push_back(module.settings);
  const Closure live(module, roots);
  Hasher hasher;
  hasher.add(live.digest());
  // The output has the globals in this order, and the names that literals have here.
  for (const IrId id : std::set(live.globals().begin(), live.globals().end()))
    hasher.add(live.number_of(id))
        .add(module.globals[id].is_literal() ? module.globals[id].name : "");
  for (size_t number = 0; number < live.nodes().size(); ++number) {
    const IrId node = live.nodes()[number];
    // No pass walks the uses of a plain number.
    if (!module.use_orders.contains(node) ||
        (node >= module.globals.size() && Closure(module, {node}, true).globals().empty()))
      continue;
    for (const uint64_t place : order_of_live_uses(module, node, live))
      hasher.add(number).add(place);
  }
  return hasher.finish();
}

}  // namespace cubinet::compile
