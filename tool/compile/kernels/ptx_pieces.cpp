#include "compile/kernels/ptx_pieces.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "formats/bytes.h"
#include "formats/ptx.h"
#include "formats/ptx_outline.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using formats::PtxItem;
using formats::take_ptx_token;
using ItemKind = PtxItem::Kind;
using Names = std::vector<std::string_view>;

// cicc numbers labels and local memory by the function's place in the file, as in `$L__BB7_2`.
// Gives the parts before and after that number.
std::pair<std::string_view, std::string_view> around_function_number(std::string_view token) {
  for (const std::string_view prefix : {"$L__BB", "__local_depot"}) {
    if (!token.starts_with(prefix)) continue;
    const size_t end = token.find_first_not_of("0123456789", prefix.size());
    return {prefix, token.substr(std::min(end, token.size()))};
  }
  return {token, {}};
}

// Whether they differ only in comments, spaces and one function number for another.
bool is_same_code(std::string_view before, std::string_view after) {
  if (before == after) return true;
  std::map<std::string_view, std::string_view> renamed;
  std::map<std::string_view, std::string_view> renamed_back;
  while (true) {
    const std::string_view from = take_ptx_token(before);
    const std::string_view to = take_ptx_token(after);
    if (from.empty() || to.empty()) return from == to;
    if (around_function_number(from) != around_function_number(to)) return false;
    const bool is_numbered = around_function_number(from).first != from;
    if (is_numbered && (renamed.try_emplace(from, to).first->second != to ||
                        renamed_back.try_emplace(to, from).first->second != from))
      return false;
  }
}

// The tokens before the item's name, such as `.extern .shared .align 16 .b8`.
Names heading_of(const PtxItem& item) {
  Names heading;
  std::string_view rest = item.text;
  for (std::string_view token; (token = take_ptx_token(rest)).data() != item.name.data();)
    heading.push_back(token);
  return heading;
}

// `{ .param .b64 a; .param .b32 r; @p call (r), f, (a); }`, from the declaration of `f`.
std::string call_to(const PtxItem& declaration) {
  std::string parameters;
  std::string lists[2];  // the results and the arguments
  std::string* list = &lists[0];
  std::string_view rest = declaration.text;
  bool is_in_list = false;
  for (std::string_view token; !(token = take_ptx_token(rest)).empty();) {
    if (token.data() == declaration.name.data()) list = &lists[1];
    if (token == "(" || token == ")") is_in_list = token == "(";
    if (token == "(" || (!is_in_list && token != ")")) continue;
    if (token == "," || (token == ")" && !list->empty())) parameters += "; ";
    if (token != "," && token != ")") parameters.append(token) += ' ';
    if (token == "," || (is_alphanumeric(token[0], "_$") && !is_digit(token[0]))) *list += token;
  }
  return fmt::format("{{ {}@%stub_p call {}{}, ({}); }}\n", parameters,
                     lists[0].empty() ? "" : '(' + lists[0] + "), ", declaration.name, lists[1]);
}

// The items of one PTX, and which of them each kernel uses.
class PtxModule {
 public:
  enum class Role { other, global, constant, shared, dynamic_shared, external_function, function };

  struct Kernel {
    const PtxItem* item = nullptr;
    Names uses;  // also through its functions, in the order of first use
    bool declares_shared_memory = false;

    std::string name() const { return std::string(item->name); }
  };

  explicit PtxModule(std::string_view ptx) : items_(formats::read_ptx_outline(ptx)) {
    for (const PtxItem& item : items_) declare(item);
    std::set<std::string_view> used;
    for (const PtxItem& item : items_) {
      if (item.kind != ItemKind::kernel) continue;
      Kernel& kernel = kernels_.emplace_back(Kernel{&item});
      collect_uses(kernel);
      used.insert(kernel.uses.begin(), kernel.uses.end());
    }
    for (const std::string_view function : names_of(Role::function))
      if (!used.contains(function)) throw MustAssembleWhole("a function has no caller");
  }
  PtxModule(const PtxModule&) = delete;

  const PtxItem& header() const { return items_[0]; }
  const std::vector<Kernel>& kernels() const { return kernels_; }
  Role role_of(std::string_view name) const { return symbols_.at(name).role; }

  // In the order of their first declaration.
  Names names_of(Role role) const { return with_role(names_, role); }
  Names with_role(Names names, Role role) const {
    std::erase_if(names, [&](std::string_view name) { return role_of(name) != role; });
    return names;
  }

  // What ptxas settles for all of its users together.
  Names ties_of(const Kernel& kernel) const {
    Names ties = with_role(kernel.uses, Role::function);
    append(ties, with_role(kernel.uses, Role::shared));
    return ties;
  }

  // All that declares or defines these, in the file's order.
  Names texts_of(const Names& names) const {
    std::set<const PtxItem*> items;
    for (const std::string_view name : names)
      items.insert(symbols_.at(name).items.begin(), symbols_.at(name).items.end());
    return transformed(items, &PtxItem::text);
  }

  // A guess at constant bank 4, which the splice checks. ptxas starts with the file's last kernel,
  // and makes the variables' slots after those for that kernel's calls.
  Names bank_of_addresses() const {
    Names slots;
    for (const Kernel& kernel : std::views::reverse(kernels_)) {
      for (const std::string_view name : with_role(kernel.uses, Role::external_function))
        if (std::ranges::count(slots, name) == 0) slots.push_back(name);
      if (&kernel == &kernels_.back()) append(slots, names_of(Role::global));
    }
    return slots;
  }

  std::string piece(const std::set<std::string>& kept) const {
    std::set<std::string_view> used;
    for (const Kernel& kernel : kernels_)
      if (kept.contains(kernel.name())) used.insert(kernel.uses.begin(), kernel.uses.end());
    std::string text;
    auto kernel = kernels_.begin();
    for (const PtxItem& item : items_) {
      if (item.kind == ItemKind::kernel) {
        text += kept.contains(std::string(item.name)) ? std::string(item.text) : stub_of(*kernel);
        ++kernel;
      } else if (item.kind == ItemKind::header ||
                 (item.kind != ItemKind::comment &&
                  (role_of(item.name) != Role::function || used.contains(item.name)))) {
        text += item.text;
      }
    }
    return text;
  }

 private:
  struct Symbol {
    Role role = Role::other;
    std::vector<const PtxItem*> items;
  };

  struct Mentions {
    Names names;  // of other items
    bool declares_shared_memory = false;
  };

  static Role role_of(const PtxItem& item) {
    const Names heading = heading_of(item);
    const auto has = [&](std::string_view word) { return std::ranges::count(heading, word) > 0; };
    if (has(".func")) return has(".extern") ? Role::external_function : Role::function;
    if (has(".shared")) return has(".extern") ? Role::dynamic_shared : Role::shared;
    const bool is_opaque = has(".texref") || has(".surfref") || has(".samplerref");
    if (has(".const")) return Role::constant;
    if (has(".global") && !is_opaque) return Role::global;
    if (item.kind == ItemKind::kernel) return Role::other;
    throw MustAssembleWhole("the PTX has an unknown directive");
  }

  void declare(const PtxItem& item) {
    if (item.kind == ItemKind::header || item.kind == ItemKind::comment) return;
    if (item.kind == ItemKind::file || item.kind == ItemKind::section)
      throw MustAssembleWhole("line information");
    if (item.kind == ItemKind::other) throw MustAssembleWhole("the PTX has an unknown directive");
    const auto [symbol, is_new] = symbols_.try_emplace(item.name, Symbol{role_of(item)});
    if (is_new) names_.push_back(item.name);
    symbol->second.items.push_back(&item);
  }

  void collect_uses(Kernel& kernel) const {
    std::set<std::string_view> seen;
    for (std::vector<const PtxItem*> unread{kernel.item}; !unread.empty();) {
      const PtxItem& item = *unread.back();
      unread.pop_back();
      const Mentions mentions = mentions_in(item);
      if (mentions.declares_shared_memory) kernel.declares_shared_memory = true;
      for (const std::string_view name : mentions.names) {
        if (!seen.insert(name).second) continue;
        kernel.uses.push_back(name);
        append(unread, symbols_.at(name).items);
      }
    }
  }

  Mentions mentions_in(const PtxItem& item) const {
    Mentions mentions;
    std::string_view rest = item.text;
    bool is_in_call = false;
    for (std::string_view last, token; !(token = take_ptx_token(rest)).empty(); last = token) {
      if (token == ";" || token == "call" || token.starts_with("call.")) is_in_call = token != ";";
      if (token == ".shared" && item.kind != ItemKind::variable)
        mentions.declares_shared_memory = true;
      // Its symbol has the number of its line, which is another in a piece.
      if ((token == ".const" || token == ".global") && item.kind != ItemKind::variable &&
          last != ".ptr")
        throw MustAssembleWhole("a function declares a global or constant variable");
      if (token == ".callprototype" || token == ".calltargets")
        throw MustAssembleWhole("a function's address is taken");
      if (token[0] == '%' || token.data() == item.name.data()) continue;
      const auto found = symbols_.find(token.substr(0, token.find('.')));
      if (found == symbols_.end()) continue;
      const auto& [name, symbol] = *found;
      const bool is_code = symbol.items[0]->kind != ItemKind::variable;
      if (is_code && token != name) continue;  // `add.f32` is not the kernel `add`
      if (is_code && !is_in_call) throw MustAssembleWhole("a function's address is taken");
      mentions.names.push_back(name);
    }
    return mentions;
  }

  std::string stub_of(const Kernel& kernel) const {
    std::string text = "\n";
    for (const std::string_view word : heading_of(*kernel.item)) text.append(word) += ' ';
    text.append(kernel.item->name) +=
        "() {\n.reg .b32 %stub_r;\n.reg .pred %stub_p;\n"
        "mov.u32 %stub_r, %tid.x;\nsetp.eq.u32 %stub_p, %stub_r, 0;\n";
    Names shared = with_role(kernel.uses, Role::dynamic_shared);
    if (kernel.declares_shared_memory || !with_role(kernel.uses, Role::shared).empty()) {
      text += ".shared .align 1 .b8 $stub_memory[3];\n";
      shared.emplace_back("$stub_memory");
    }
    for (const std::string_view name : shared)
      text += fmt::format("st.volatile.shared.u8 [{}], %stub_r;\n", name);
    for (const std::string_view name : with_role(kernel.uses, Role::external_function))
      text += call_to(*symbols_.at(name).items[0]);
    return text + "ret;\n}\n";
  }

  std::vector<PtxItem> items_;
  std::unordered_map<std::string_view, Symbol> symbols_;
  Names names_;
  std::vector<Kernel> kernels_;
};

using Role = PtxModule::Role;

bool is_same_code_in_all(const Names& before, const Names& after) {
  return std::ranges::equal(before, after, is_same_code);
}

// The variables and external functions that may have another address after the edit.
std::set<std::string_view> moved_by_edit(const PtxModule& before, const PtxModule& after) {
  std::set<std::string_view> moved;
  const Names old_slots = before.bank_of_addresses();
  const Names new_slots = after.bank_of_addresses();
  for (size_t i = 0; i < old_slots.size(); ++i)
    if (i >= new_slots.size() || old_slots[i] != new_slots[i]) moved.insert(old_slots[i]);
  // These are packed by size and alignment.
  for (const Role role : {Role::constant, Role::shared, Role::dynamic_shared}) {
    const Names names = before.names_of(role);
    if (!is_same_code_in_all(before.texts_of(names), after.texts_of(after.names_of(role))))
      moved.insert(names.begin(), names.end());
  }
  return moved;
}

std::set<std::string> kernels_reached(const PtxModule& before, const PtxModule& after) {
  std::set<std::string> reached;
  std::set<std::string_view> touched = moved_by_edit(before, after);
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (size_t i = 0; i < before.kernels().size(); ++i) {
      const PtxModule::Kernel& was = before.kernels()[i];
      const PtxModule::Kernel& is = after.kernels()[i];
      if (reached.contains(is.name())) continue;
      if (std::ranges::none_of(was.uses, [&](auto name) { return touched.contains(name); }) &&
          is_same_code(was.item->text, is.item->text) &&
          is_same_code_in_all(before.texts_of(was.uses), after.texts_of(is.uses)))
        continue;
      has_grown = reached.emplace(is.item->name).second;
      for (const Names& ties : {before.ties_of(was), after.ties_of(is)})
        touched.insert(ties.begin(), ties.end());
    }
  }
  return reached;
}

PtxPieces cut_modules(const PtxModule& before, const PtxModule& after) {
  const auto heading_and_name = [](const PtxModule::Kernel& kernel) {
    return std::pair(heading_of(*kernel.item), kernel.item->name);
  };
  if (!std::ranges::equal(before.kernels(), after.kernels(), {}, heading_and_name,
                          heading_and_name))
    throw MustAssembleWhole("kernels were added, removed or moved");
  if (!is_same_code(before.header().text, after.header().text))
    throw MustAssembleWhole("the PTX's version or target changed");

  SpliceScope scope{kernels_reached(before, after)};
  for (const Role role : {Role::global, Role::constant, Role::external_function})
    for (const std::string_view name : before.names_of(role)) scope.movable.emplace(name);
  size_t reached_size = 0;
  size_t size = 1;
  for (const PtxModule::Kernel& kernel : after.kernels()) {
    size += kernel.item->text.size();
    if (scope.kernels.contains(kernel.name()))
      reached_size += kernel.item->text.size();
    else
      for (const std::string_view name : kernel.uses) scope.movable.erase(std::string(name));
  }
  return {before.piece(scope.kernels), after.piece(scope.kernels), scope,
          static_cast<double>(reached_size) / static_cast<double>(size)};
}

// Kernels that must be in one piece.
struct TiedKernels {
  std::set<std::string> kernels;
  std::set<std::string_view> ties;
  size_t size = 0;

  void absorb(TiedKernels& other) {
    kernels.merge(other.kernels);
    ties.merge(other.ties);
    size += std::exchange(other.size, 0);
  }
};

std::vector<TiedKernels> tie_kernels(const PtxModule& module) {
  std::vector<TiedKernels> groups;
  for (const PtxModule::Kernel& kernel : module.kernels()) {
    const Names ties = module.ties_of(kernel);
    TiedKernels group{{kernel.name()}, {ties.begin(), ties.end()}, kernel.item->text.size()};
    for (TiedKernels& other : groups)
      if (std::ranges::any_of(ties, [&](auto name) { return other.ties.contains(name); }))
        group.absorb(other);
    std::erase_if(groups, [](const TiedKernels& other) { return other.size == 0; });
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace

PtxPieces cut_pieces(std::string_view old_ptx, std::string_view new_ptx) try {
  return cut_modules(PtxModule(old_ptx), PtxModule(new_ptx));
} catch (const formats::FormatError&) {
  throw MustAssembleWhole("the PTX has an unknown directive");
}

// The largest first, each to the smallest piece.
PtxDivision divide_into_pieces(std::string_view ptx, size_t count) try {
  const PtxModule module(ptx);
  std::vector<TiedKernels> groups = tie_kernels(module);
  std::ranges::stable_sort(groups, std::greater(), &TiedKernels::size);
  std::vector<TiedKernels> pieces(std::min(count, groups.size()));
  size_t total = 0;
  for (TiedKernels& group : groups) {
    total += group.size;
    std::ranges::min_element(pieces, {}, &TiedKernels::size)->absorb(group);
  }

  PtxDivision division{.stubs = module.piece({})};
  for (const TiedKernels& piece : pieces) {
    division.pieces.push_back({piece.kernels, module.piece(piece.kernels)});
    division.largest_share = std::max(division.largest_share,
                                      static_cast<double>(piece.size) / static_cast<double>(total));
  }
  return division;
} catch (const formats::FormatError&) {
  throw MustAssembleWhole("the PTX has an unknown directive");
}

}  // namespace cubinet::compile
