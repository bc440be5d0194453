#include "compile/kernels/module_order.h"

#include <set>

#include "compile/kernels/live_ir.h"
#include "compile/kernels/ptx_layout.h"

namespace cubinet::compile {
namespace {

using formats::IrGlobal;
using formats::IrId;
using formats::IrModule;
using formats::PtxItem;
using namespace ptx_layout;

constexpr const char* unknown_variable = "a variable that the witness cannot place";

// By name. `llvm.used` lists some in the module's order, so it stands aside for them.
std::vector<IrId> roots_in_any_order(const IrModule& module) {
  std::set<IrId> unique;
  for (const IrId root : roots_of(module)) {
    if (!module.globals[root].name.starts_with("llvm.")) {
      unique.insert(root);
      continue;
    }
    const Closure listed(module, {root}, true);
    unique.insert(listed.globals().begin() + 1, listed.globals().end());
  }
  std::vector<IrId> roots(unique.begin(), unique.end());
  std::ranges::stable_sort(roots, {}, [&](IrId id) { return module.nodes[id].fields; });
  roots.push_back(module.settings);
  return roots;
}

// The 7 of `$str$7` or of `name$7`. `$str` itself is the first of its kind.
int64_t count_in(std::string_view name) {
  return whole_number(name.substr(name.rfind('$') + 1)).value_or(0);
}

// An `assert` names its function, and spells the template's arguments with whichever aliases they
// were first given by. CUB has such assertions in branches that the optimiser removes.
Closure::Edges names_in_assertions(const IrModule& module) {
  constexpr size_t argument = 3;
  Closure::Edges edges;
  for (IrId function = 0; function < module.globals.size(); ++function) {
    const formats::IrFlow& flow = module.globals[function].flow;
    std::set<std::pair<uint64_t, uint64_t>> calls;  // the callee, and the name
    for (const auto& [callee, arguments] : flow.calls) {
      if (callee >= module.globals.size() || module.globals[callee].name != "__assert_fail" ||
          arguments.size() <= argument)
        continue;
      const formats::IrFlow::Term& name = flow.terms[arguments[argument]];
      const bool is_constant = name.kind == formats::IrFlow::Term::Kind::constant;
      calls.emplace(callee, is_constant ? name.which : callee);
    }
    if (calls.size() != 1) continue;
    // The function must have no other use for it.
    const auto [callee, name] = *calls.begin();
    const std::vector<IrId>& uses = module.nodes[function].edges;
    if (name != callee && std::ranges::count(uses, name) == std::ranges::count(uses, callee))
      edges.emplace(function, name);
  }
  return edges;
}

}  // namespace

Digest digest_of_meaning(const IrModule& module) {
  return Closure(module, roots_in_any_order(module), false, names_in_assertions(module))
      .digest_without_order();
}

ModuleOrder::ModuleOrder(const IrModule& module) : llvm_version_(module.llvm_version) {
  const Closure closure(module, roots_in_any_order(module));

  // Equal texts are told apart by the order in which the kernels reach them.
  std::map<IrId, std::string> identities;
  std::map<Digest, size_t> seen;
  for (const IrId id : closure.globals()) {
    const IrGlobal& global = module.globals[id];
    const bool is_named =
        !global.name.empty() && global.stem() == global.name && !global.is_literal();
    const Digest kind = is_named
                            ? digest_of(global.name)
                            : Hasher().add(global.stem()).add(global.text.value_or("")).finish();
    identities[id] = kind.hex() + std::to_string(seen[kind]++);
    instructions_ += global.instructions;
  }
  for (const auto& [id, identity] : identities) {
    const IrGlobal& global = module.globals[id];
    by_identity_[identity] = live_.size();
    live_.push_back({global.name, std::string(global.stem()), global.text, identity});
    if (global.is_kernel) kernels_.push_back(global.name);
  }
  for (const IrGlobal& global : module.globals)
    if (global.is_literal()) literals_.push_back({.name = global.name, .text = global.text});
}

const ModuleOrder::Global* ModuleOrder::find(const Global& of_another) const {
  const auto found = by_identity_.find(of_another.identity);
  return found == by_identity_.end() ? nullptr : &live_[found->second];
}

class ModuleOrder::Restorer {
 public:
  Restorer(std::string_view ptx, const ModuleOrder& own, const ModuleOrder& slice,
           const ModuleOrder& whole)
      : own_(own), slice_(slice), whole_(whole), items_(formats::read_ptx_outline(ptx)) {
    for (const Global& global : own.live_) named_[global.name] = &global;
  }

  std::string run() {
    identify_items();
    for (const Global* global : globals_)
      if (global && slice_.find(*global) && !whole_.find(*global))
        throw CannotSplice("an assertion spells its function in another way");
    check_order_within_code();
    const std::vector<size_t> order = sort_variables();
    std::string ptx;
    size_t nameless = 0;
    for (size_t slot = 0; slot < order.size(); ++slot) {
      const size_t item = order[slot];
      // What stands before an item, such as `// .globl`, belongs to its place.
      const std::string_view there = items_[slot].text;
      ptx.append(there, 0, there.size() - without_lead(there).size());
      ptx += without_lead(items_[item].text);
      if (items_[item].kind == Kind::variable && items_[item].name.starts_with(unnamed))
        rename(items_[item].name, fmt::format("{}{}", unnamed, ++nameless));
    }
    for (const Global* global : globals_)
      if (global && (global->stem != global->name || global->name == literal))
        rename(global->name, name_in_whole(*global));
    return with_new_names(ptx);
  }

 private:
  static std::string_view without_fields(std::string_view name) {
    return name.substr(0, name.find(field_mark));
  }

  static bool could_be(const PtxItem& item, const Global& global) {
    return global.name.empty() && (!global.text || initialises_to(item.text, *global.text));
  }

  // What has no name keeps its order. What has no global is libdevice's.
  void identify_items() {
    auto nameless = own_.live_.begin();
    for (const PtxItem& item : items_) {
      const auto found = named_.find(without_fields(item.name));
      globals_.push_back(item.name.empty() || found == named_.end() ? nullptr : found->second);
      if (!item.name.starts_with(unnamed)) continue;
      while (nameless != own_.live_.end() && !could_be(item, *nameless)) ++nameless;
      if (nameless == own_.live_.end()) throw CannotSplice("a name that the optimiser made");
      globals_.back() = &*nameless++;
    }
  }

  std::optional<size_t> rank_of(size_t item) const {
    const Global* found = globals_[item] ? whole_.find(*globals_[item]) : nullptr;
    return found ? std::optional<size_t>(found - whole_.live_.data()) : std::nullopt;
  }

  template <typename Filter>
  bool is_in_order(Filter includes) const {
    std::vector<size_t> ranks;
    for (size_t item = 0; item < items_.size(); ++item)
      if (const auto rank = rank_of(item); rank && includes(items_[item])) ranks.push_back(*rank);
    return std::ranges::is_sorted(ranks);
  }

  // These orders reach labels, and the addresses in shared memory.
  void check_order_within_code() const {
    if (!is_in_order([](auto& item) { return has_body(item.kind); }) ||
        !is_in_order([](auto& item) { return item.kind == Kind::declaration; }))
      throw CannotSplice("functions in another order");
    const auto is_demoted = [](auto& item) { return item.kind == Kind::comment; };
    if (is_in_order(is_demoted)) return;
    for (const PtxItem& body : items_)
      if (has_body(body.kind) && !is_in_order([&](auto& item) {
            return is_demoted(item) && search(body.text, item.name);
          }))
        throw CannotSplice("shared variables in another order");
  }

  // The items' numbers, in their new order.
  std::vector<size_t> sort_variables() const {
    std::vector<size_t> order(items_.size());
    std::vector<size_t> slots;
    std::vector<std::pair<Position, size_t>> ranked;
    bool has_stranger = false;
    const IrModule generation{.llvm_version = own_.llvm_version_};
    for (size_t item = 0; item < items_.size(); ++item) {
      order[item] = item;
      const PtxItem& it = items_[item];
      if (section_of(it.kind) != section_of(Kind::variable) || !globals_[item]) continue;
      const auto rank = rank_of(item);
      has_stranger |= !rank;
      if (!rank) continue;
      slots.push_back(item);
      const std::string_view fields = it.name.substr(without_fields(it.name).size());
      ranked.emplace_back(position_of(it.kind, *rank, fields, generation), item);
    }
    if (std::ranges::is_sorted(ranked)) return order;
    if (has_stranger) throw CannotSplice(unknown_variable);
    std::ranges::sort(ranked);
    for (size_t i = 0; i < slots.size(); ++i) order[slots[i]] = ranked[i].second;
    return order;
  }

  // By how much dead code raises a literal's count, if the witness has that literal.
  std::optional<int64_t> shift_of(const Global& string) const {
    const auto in_slice = std::ranges::find(slice_.literals_, string.text, &Global::text);
    const auto in_whole = std::ranges::find(whole_.literals_, string.text, &Global::text);
    if (in_slice == slice_.literals_.end() || in_whole == whole_.literals_.end())
      return std::nullopt;
    return count_in(in_whole->name) - count_in(in_slice->name);
  }

  // One that the witness lacks moves with its neighbours, unless dead code lay between those.
  std::optional<int64_t> shift_among_literals(const Global& string) const {
    const std::vector<Global>& all = own_.literals_;
    const auto here = std::ranges::find(all, string.name, &Global::name);
    std::optional<int64_t> before;
    std::optional<int64_t> after;
    for (auto it = here + 1; !before && it != all.begin();) before = shift_of(*--it);
    for (auto it = here; !after && it != all.end();) after = shift_of(*it++);
    if (!after) after = std::ssize(whole_.literals_) - std::ssize(slice_.literals_);
    return before.value_or(0) == after ? after : std::nullopt;
  }

  // The dead code before it is taken to be the same for every target.
  std::string name_in_whole(const Global& global) const {
    const bool is_literal = global.stem == literal;
    std::optional<int64_t> shift;
    if (is_literal)
      shift = shift_among_literals(global);
    else if (const Global* in_slice = slice_.find(global))
      shift = count_in(whole_.find(global)->name) - count_in(in_slice->name);
    const int64_t count = count_in(global.name) + shift.value_or(0);
    if (!shift || count < 0) throw CannotSplice(unknown_variable);
    if (is_literal && count == 0) return global.stem;
    return fmt::format("{}{}{}", global.stem, is_literal ? "$" : "", count);
  }

  void rename(std::string_view name, const std::string& new_name) {
    const auto [entry, is_new] = new_names_.emplace(without_fields(name), new_name);
    if (is_new && !taken_.insert(new_name).second) throw CannotSplice(unknown_variable);
  }

  std::string with_new_names(std::string ptx) const {
    std::set<std::string_view> prefixes;
    for (const auto& [name, new_name] : new_names_)
      if (name != new_name) prefixes.insert(name.substr(0, name.starts_with('$') ? 1 : 2));
    for (const std::string_view prefix : prefixes)
      ptx = respell(ptx, prefix, [&](std::string_view rest) {
        std::string word = std::string(prefix).append(rest);
        const auto found = new_names_.find(without_fields(word));
        return found == new_names_.end() ? word : found->second + word.substr(found->first.size());
      });
    return ptx;
  }

  const ModuleOrder& own_;
  const ModuleOrder& slice_;
  const ModuleOrder& whole_;
  const std::vector<PtxItem> items_;
  std::map<std::string_view, const Global*> named_;
  std::vector<const Global*> globals_;  // by item
  std::map<std::string_view, std::string> new_names_;
  std::set<std::string> taken_;
};

std::string ModuleOrder::restore(std::string_view ptx, const ModuleOrder& slice,
                                 const ModuleOrder& whole) const try {
  return Restorer(ptx, *this, slice, whole).run();
} catch (const formats::FormatError&) {
  throw CannotSplice("an unknown item of PTX");
}

}  // namespace cubinet::compile
