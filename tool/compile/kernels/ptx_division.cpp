#include <algorithm>
#include <ranges>
#include <set>

#include "compile/kernels/live_ir.h"
#include "compile/kernels/ptx_layout.h"
#include "compile/kernels/ptx_parts.h"

namespace cubinet::compile {
namespace {

using formats::IrId;
using formats::IrModule;
using formats::PtxItem;
using namespace ptx_layout;

bool has_fitted_item(const PtxPart& part) {
  return std::ranges::any_of(part.items, &PtxPart::Item::is_fitted);
}

class Divider {
 public:
  Divider(std::string_view ptx, const IrModule& module, const std::vector<KernelGroup>& groups,
          const std::vector<size_t>& live)
      : module_(module), groups_(groups), live_(live), places_(groups.size()) {
    for (size_t group = 0; group < groups.size(); ++group)
      for (const IrId global : groups[group].globals)
        places_[group].emplace(global, places_[group].size());
    items_ = formats::read_ptx_outline(ptx);
    for (PtxItem& item : items_) {
      if (item.kind == Kind::file || item.kind == Kind::section || item.kind == Kind::other ||
          search(item.text, ".callprototype"))
        throw CannotSplice("an unknown item of PTX");
      item.text = without_lead(item.text);
    }
    if (items_.back().text.empty()) items_.pop_back();
    if (ptx.ends_with("\n\n")) ending_ = "\n";
    if (lay_out(items_) + ending_ != ptx) throw CannotSplice("an unknown layout of PTX");
    find_users();
    find_globals();
    check_order();
    adopt_leftovers();
  }

  std::map<size_t, PtxPart> divide() {
    std::map<size_t, PtxPart> parts;
    std::vector<std::string> foreign_order;
    for (size_t i = 0; i < items_.size(); ++i) {
      const PtxItem& item = items_[i];
      PtxPart::Item local{
          .kind = item.kind, .name = std::string(suffix_of(i)), .text = std::string(item.text)};
      if (has_body(item.kind)) number_from_zero(local);
      if (!globals_[i]) {
        local.name = item.name;
        local.is_fitted = item.kind == Kind::function;
        foreign_order.push_back(foreign_label(item.kind, item.name));
      }
      for (const size_t user : users_[i]) parts[user].items.push_back(copy_for(user, i, local));
    }
    std::vector<std::string> company;
    for (const auto& [group, part] : parts)
      if (has_fitted_item(part)) company.push_back(groups_[group].digest.hex());
    for (const size_t group : live_) {
      if (has_fitted_item(parts[group])) parts[group].company = company;
      parts[group].foreign_order = foreign_order;
      parts[group].ending = ending_;
    }
    return parts;
  }

 private:
  bool reaches(size_t group, IrId global) const { return places_[group].contains(global); }

  std::string_view suffix_of(size_t item) const {
    const std::string_view name = items_[item].name;
    return named_.contains(name) || section_of(items_[item].kind) != 2
               ? ""
               : name.substr(std::min(name.find(field_mark), name.size()));
  }

  uint32_t place_in(size_t group, IrId global) const {
    if (!reaches(group, global)) throw CannotSplice("a name that the kernel's IR lacks");
    return places_[group].at(global);
  }

  PtxPart::Item copy_for(size_t group, size_t item, PtxPart::Item copy) const {
    const auto global = globals_[item];
    if (global) copy.global = place_in(group, *global);
    if (global && users_[item].contains(0)) {
      const uint64_t declared = module_.globals[*global].alignment;
      const std::string plain = renumber(copy.text, ".align ", [&](uint32_t alignment) {
        return declared == 0 ? alignment : declared;
      });
      if (plain != copy.text && users_[item].size() == 1)
        throw CannotSplice("an alignment that no kernel needs");
      copy.is_fitted = group != 0 && plain != copy.text;
      if (!copy.is_fitted) copy.text = group == 0 ? plain : digest_of(plain).hex();
    }
    copy.text = renumber(copy.text, unnamed, [&](uint32_t number) {
      const auto found = unnamed_.find(number);
      if (found == unnamed_.end()) throw CannotSplice("a variable that is not declared");
      return place_in(group, found->second);
    });
    copy.text = respell(copy.text, literal, [&](std::string_view rest) {
      std::string name = std::string(literal).append(rest);
      const auto found = named_.find(name);
      if (found == named_.end() || !module_.globals[found->second].is_literal()) return name;
      return fmt::format("{}{}", unnamed, place_in(group, found->second));
    });
    return copy;
  }

  void find_users() {
    std::multimap<std::string_view, size_t> by_name;
    for (size_t i = 1; i < items_.size(); ++i) by_name.emplace(items_[i].name, i);
    std::vector<std::optional<std::vector<std::string_view>>> mentions(items_.size());
    users_.resize(items_.size());
    roots_.resize(items_.size());
    users_[0] = {0};
    const auto follow = [&](size_t group, IrId root) {
      for (std::vector<std::string_view> names{module_.globals[root].name}; !names.empty();) {
        const auto [first, last] = by_name.equal_range(names.back());
        names.pop_back();
        for (auto each = first; each != last; ++each) {
          const size_t item = each->second;
          if (!roots_[item].insert(root).second) continue;
          users_[item].insert(group);
          if (!mentions[item]) mentions[item] = formats::identifiers_in(items_[item].text);
          names.insert(names.end(), mentions[item]->begin(), mentions[item]->end());
        }
      }
    };
    for (const size_t group : live_)
      for (const IrId root : group == 0 ? groups_[0].globals : groups_[group].kernels)
        follow(group, root);
  }

  void find_globals() {
    for (IrId id = 0; id < module_.globals.size(); ++id) named_[module_.globals[id].name] = id;
    globals_.resize(items_.size());
    std::vector<size_t> nameless;
    for (size_t i = 1; i < items_.size(); ++i) {
      if (const auto found =
              named_.find(items_[i].name.substr(0, items_[i].name.size() - suffix_of(i).size()));
          found != named_.end())
        globals_[i] = found->second;
      else if (items_[i].name.starts_with(unnamed))
        nameless.push_back(i);
      else if (!items_[i].name.starts_with("__"))
        throw CannotSplice("a name that the optimiser made");
    }
    match_unnamed(nameless);
  }

  bool could_be(size_t item, IrId id) {
    const formats::IrGlobal& global = module_.globals[id];
    const auto reaches_it = [&](size_t group) { return reaches(group, id); };
    if (!global.name.empty() || std::ranges::none_of(live_, reaches_it)) return false;
    for (const IrId root : roots_[item]) {
      std::vector<IrId>& reached = reached_[root];
      if (reached.empty()) reached = Closure(module_, {root}).globals();
      if (std::ranges::count(reached, id) == 0) return false;
    }
    return !global.text || initialises_to(items_[item].text, *global.text);
  }

  // The variables that are left keep their order, so a match is sure if it is the same from
  // either end.
  void match_unnamed(const std::vector<size_t>& items) {
    const auto count = static_cast<IrId>(module_.globals.size());
    IrId id = 0;
    for (const size_t item : items) {
      while (id < count && !could_be(item, id)) ++id;
      if (id == count) throw CannotSplice("a name that the optimiser made");
      globals_[item] = id;
      unnamed_[whole_number(items_[item].name.substr(unnamed.size())).value_or(0)] = id++;
    }
    id = count;
    for (const size_t item : std::views::reverse(items)) {
      --id;
      while (!could_be(item, id)) --id;
      if (globals_[item] != id) throw CannotSplice("variables that cannot be told apart");
    }
  }

  void check_order() const {
    const auto rank = [&](size_t i) {
      return position_of(items_[i].kind, globals_[i].value_or(PtxPart::foreign),
                         globals_[i] ? suffix_of(i) : "", module_);
    };
    for (size_t i = 1; i < items_.size(); ++i)
      if (rank(i) < rank(i - 1)) throw CannotSplice("PTX that is not in the IR's order");
  }

  // The last use of an item may go after the last pass that would have removed it.
  void adopt_leftovers() {
    for (size_t i = 1; i < items_.size(); ++i) {
      const auto global = globals_[i];
      if (items_[i].kind == Kind::function && global &&
          std::ranges::count_if(places_, [&](auto& places) { return places.contains(*global); }) >
              1)
        throw CannotSplice("a shared function that was not inlined");
      if (!users_[i].empty() || (items_[i].kind == Kind::kernel && global)) continue;
      for (const size_t group : live_)
        if (global ? reaches(group, *global) : group != 0) users_[i].insert(group);
      if (users_[i].size() != 1) throw CannotSplice("an item that no kernel mentions");
    }
  }

  void number_from_zero(PtxPart::Item& body) {
    for (const std::string_view prefix : numbered_by_function)
      body.text = renumber(body.text, prefix, [&](uint32_t number) {
        if (number != bodies_) throw CannotSplice("an unknown numbering of labels");
        return 0;
      });
    std::set<uint64_t> calls;
    body.text = renumber(body.text, call_number,
                         [&](uint32_t number) { return *calls.insert(number - calls_).first; });
    body.calls = calls.size();
    if (!calls.empty() && *calls.rbegin() >= calls.size())
      throw CannotSplice("an unknown numbering of calls");
    calls_ += calls.size();
    ++bodies_;
  }

  const IrModule& module_;
  const std::vector<KernelGroup>& groups_;
  const std::vector<size_t>& live_;
  std::vector<std::map<IrId, uint32_t>> places_;  // for each group, of its globals
  std::vector<PtxItem> items_;
  std::vector<std::set<size_t>> users_;  // for each item, the groups
  std::vector<std::set<IrId>> roots_;  // for each item, the kernels and kept variables that use it
  std::map<IrId, std::vector<IrId>> reached_;  // by each of those, in the IR
  std::vector<std::optional<IrId>> globals_;   // for each item
  std::map<std::string_view, IrId> named_;
  std::map<uint32_t, IrId> unnamed_;  // by the number in the name
  std::string ending_;
  uint64_t bodies_ = 0;
  uint64_t calls_ = 0;
};

}  // namespace

std::map<size_t, PtxPart> divide_ptx(std::string_view ptx, const IrModule& module,
                                     const std::vector<KernelGroup>& groups,
                                     const std::vector<size_t>& live) {
  try {
    return Divider(ptx, module, groups, live).divide();
  } catch (const formats::FormatError&) {
    throw CannotSplice("an unknown item of PTX");
  }
}

}  // namespace cubinet::compile
