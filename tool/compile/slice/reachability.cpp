#include "compile/slice/reachability.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "compile/slice/instantiators.h"
#include "compile/slice/keep_rules.h"
#include "compile/slice/symbol_index.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// What the compiler looks up without the source spelling it.
constexpr std::string_view always_needed =
    "initializer_list memcpy memset malloc free size_t dim3 uint3 threadIdx blockIdx blockDim "
    "gridDim warpSize";
constexpr std::string_view needed_by_range_for = "begin end";
constexpr std::string_view needed_by_bindings = "tuple_size tuple_element get";
constexpr std::string_view needed_by_spaceship = "strong_ordering weak_ordering partial_ordering";
constexpr std::string_view needed_by_launches =
    "__cudaPushCallConfiguration cudaConfigureCall cudaGetParameterBufferV2 cudaLaunchDeviceV2 "
    "cudaLaunchDeviceV2_ptsz __cudaCDP2GetParameterBufferV2 __cudaCDP2LaunchDeviceV2 "
    "__cudaCDP2LaunchDeviceV2_ptsz";

class Reachability {
 public:
  Reachability(const TokenizedSource& source, const Brackets& brackets, const Outline& outline)
      : source_(source),
        outline_(outline),
        declarations_(outline.declarations),
        rules_(source, brackets, outline),
        kept_(declarations_.size()),
        waits_for_(declarations_.size()),
        needed_(source.names.size()),
        needed_in_std_(source.names.size()),
        waiting_on_(source.names.size()),
        waiting_in_std_on_(source.names.size()),
        declared_by_(source.names.size()),
        waits_for_class_(source.names.size()) {}

  std::vector<bool> run(const std::vector<bool>& instantiators) {
    for (uint32_t i = 0; i < declarations_.size(); ++i) {
      for (const Symbol name : declarations_[i].names) declared_by_.add(name, i);
      if (instantiators[i] || is_root(declarations_[i])) {
        keep(i);
        continue;
      }
      KeepRule rule = rules_.of(declarations_[i]);
      waits_for_[i] = std::move(rule.all_of);
      SymbolIndex& index =
          outline_.blocks[declarations_[i].block].is_standard ? waiting_in_std_on_ : waiting_on_;
      for (const Symbol name : rule.any_of) {
        index.add(name, i);
        if (declarations_[i].is_function && !waits_for_[i].empty()) waits_for_class_[name] = true;
      }
      if (rule.any_of.empty() && !rule.never) keep_or_wait(i);
    }
    // Nothing is left to drop.
    if (worklist_.size() == declarations_.size()) return std::move(kept_);
    need_all(always_needed);
    uses_namespace_std_ = std::ranges::any_of(
        declarations_, [&](const auto& one) { return may_use_namespace_std(one); });
    while (!worklist_.empty()) {
      drain_worklist();
      for (const auto& [space, name] : std::exchange(qualified_, {}))
        if (const auto overload = missing_overload(space, name)) keep(*overload);
    }
    // `using a::f;` would be an error now that every `a::f` is gone.
    for (uint32_t i = 0; i < declarations_.size(); ++i)
      if (kept_[i] && is_using_declaration(declarations_[i]) &&
          missing_overload(declarations_[i].qualifiers.back(), declarations_[i].names[0]))
        kept_[i] = false;
    return std::move(kept_);
  }

 private:
  void drain_worklist() {
    while (!worklist_.empty()) {
      const Declaration& declaration = declarations_[worklist_.back()];
      worklist_.pop_back();
      const bool sees_std =
          uses_namespace_std_ || is_within_std(declaration) || declaration.file != FileKind::user;
      const bool is_using = is_using_declaration(declaration);
      for (uint32_t token = declaration.span.begin; token < declaration.span.end; ++token) {
        read(token, sees_std);
        if (source_[token + 1] == word::scope && waits_for_class_[source_[token + 2]] && !is_using)
          qualified_.emplace(source_[token], source_[token + 2]);
      }
    }
  }

  // Also true of `struct std::hash<A>`, wherever that stands.
  bool is_within_std(const Declaration& declaration) const {
    return outline_.blocks[declaration.block].is_standard ||
           (!declaration.qualifiers.empty() && source_.names[declaration.qualifiers[0]] == "std");
  }

  // Only the platform's, whose headers have far more `using ::name;` than any one source needs.
  bool is_using_declaration(const Declaration& declaration) const {
    return source_[declaration.span.begin] == word::using_ && declaration.names.size() == 1 &&
           !declaration.qualifiers.empty() && declaration.in_platform();
  }

  // `space::name` is an error unless some overload is there, although none may apply.
  std::optional<uint32_t> missing_overload(Symbol space, Symbol name) const {
    std::optional<uint32_t> first;
    bool any_kept = false;
    declared_by_.for_each(name, [&](uint32_t index) {
      const std::vector<Symbol>& spaces = outline_.blocks[declarations_[index].block].namespaces;
      if (std::ranges::count(spaces, space) == 0 || is_using_declaration(declarations_[index]))
        return;
      any_kept |= kept_[index];
      first = index;
    });
    return any_kept || !waits_for_class_[name] ? std::nullopt : first;
  }

  static bool is_root(const Declaration& declaration) {
    const bool is_emitted_unused =
        !declaration.is_template && !declaration.is_inline && !declaration.is_internal;
    // `T x(y)` may be a variable, so a user's device declaration without a body stays.
    const bool is_device_code =
        declaration.on_device &&
        (declaration.body != 0 ? is_emitted_unused : !declaration.in_platform());
    return declaration.has_kernel || is_device_variable(declaration) || is_device_code ||
           declaration.is_instantiation || declaration.always_keep;
  }

  // Whether it holds a `using namespace std` that the user's code can see.
  bool may_use_namespace_std(const Declaration& declaration) const {
    const bool is_visible = declaration.names.empty() || !declaration.in_platform();
    if (!is_visible || outline_.blocks[declaration.block].is_standard) return false;
    for (uint32_t token = declaration.span.begin; token < declaration.span.end; ++token) {
      if (source_[token] != word::namespace_) continue;
      // An alias counts too, since a directive could then name that.
      uint32_t name = source_[token + 2] == '=' ? token + 3 : token + 1;
      if (source_[name] == word::scope) ++name;
      if (source_.spelling(name) == "std") return true;
    }
    return false;
  }

  void keep_or_wait(uint32_t index) {
    const auto missing =
        std::ranges::find_if(waits_for_[index], [&](Symbol name) { return !needed_[name]; });
    if (missing == waits_for_[index].end())
      keep(index);
    else
      waiting_on_.add(*missing, index);
  }

  void keep(uint32_t index) {
    if (kept_[index]) return;
    kept_[index] = true;
    worklist_.push_back(index);
  }

  // A user's variable called `beta` or `data` is no use of the standard library's.
  void need_outside_std(Symbol name) {
    if (name == word::end || needed_[name]) return;
    needed_[name] = true;
    waiting_on_.for_each(name, [&](uint32_t index) { keep_or_wait(index); });
  }

  void need(Symbol name) {
    if (name == word::end || needed_in_std_[name]) return;
    needed_in_std_[name] = true;
    need_outside_std(name);
    waiting_in_std_on_.for_each(name, [&](uint32_t index) { keep_or_wait(index); });
    constexpr std::string_view builtin = "__builtin_";
    if (source_.names[name].starts_with(builtin))
      need(source_.find(source_.names[name].substr(builtin.size())));
  }

  void need_all(std::string_view names) {
    for (const std::string_view name : split(names, " ")) need(source_.find(name));
  }

  void read_name(uint32_t token, bool sees_std) {
    const Symbol before = token > 0 ? source_[token - 1] : word::end;
    const Symbol next = source_[token + 1];
    // After a dot comes a member, which its class mentions.
    const bool follows_dot = before == '.' && token > 1 && source_[token - 2] != '.';
    if (follows_dot && next != word::scope && next != '<') return;
    // A call may find `std` through its arguments.
    const bool may_be_call = next == '(' || next == '<';
    const bool is_literal_suffix = source_.names[source_[token]][0] == '"';
    if (sees_std || before == word::scope || may_be_call || is_literal_suffix)
      need(source_[token]);
    else
      need_outside_std(source_[token]);
  }

  void read(uint32_t token, bool sees_std) {
    const Symbol symbol = source_[token];
    const Symbol next = source_[token + 1];
    if (is_name(symbol)) {
      read_name(token, sees_std);
    } else if (symbol == '<' && next == '<' && source_[token + 2] == '<') {
      need_all(needed_by_launches);
    } else if (symbol == '<' && next == '=' && source_[token + 2] == '>') {
      need_all(needed_by_spaceship);
    } else if (symbol == word::for_ && is_range_for(token)) {
      need_all(needed_by_range_for);
    } else if (symbol == word::auto_ && is_binding(token)) {
      need_all(needed_by_bindings);
    } else if (symbol == word::typeid_) {
      need_all("type_info");
    } else if (symbol == word::directive) {
      need_names_in(source_.spelling(token));
    } else if (symbol >= word::co_await_ && symbol <= word::co_yield_) {
      throw CannotSlice("a coroutine");
    }
  }

  // An ordinary `for` has two semicolons of its own.
  bool is_range_for(uint32_t token) const {
    int semicolons = 0;
    for (int depth = 0; source_[++token] != word::end;) {
      const Symbol symbol = source_[token];
      if (symbol == '(' || symbol == '{') ++depth;
      if ((symbol == ')' || symbol == '}') && --depth <= 0) break;
      if (symbol == ';' && depth == 1) ++semicolons;
    }
    return semicolons < 2;
  }

  bool is_binding(uint32_t token) const {
    for (++token; source_[token] == '&' || is_word(source_[token]);) ++token;
    return source_[token] == '[';
  }

  // As in `#pragma unroll tile_size`.
  void need_names_in(std::string_view pragma) {
    if (pragma.starts_with("#pragma GCC diagnostic") || pragma.starts_with("#pragma nv_diag"))
      return;
    for (const std::string_view name : split(pragma, " \t#()<>+-*/%&|^!~?:=,.[]{}"))
      need(source_.find(name));
  }

  const TokenizedSource& source_;
  const Outline& outline_;
  const std::vector<Declaration>& declarations_;
  const KeepRules rules_;
  std::vector<bool> kept_;
  std::vector<std::vector<Symbol>> waits_for_;
  std::vector<bool> needed_;         // by symbol: kept code mentions it
  std::vector<bool> needed_in_std_;  // and may mean the one in `std`
  SymbolIndex waiting_on_;
  SymbolIndex waiting_in_std_on_;
  SymbolIndex declared_by_;
  std::vector<bool> waits_for_class_;              // some overload of the name waits for a class
  std::set<std::pair<Symbol, Symbol>> qualified_;  // each `space::name` in kept code
  std::vector<uint32_t> worklist_;                 // kept, but its mentions have not been followed
  bool uses_namespace_std_ = false;
};

}  // namespace

std::vector<bool> reachable_declarations(const TokenizedSource& source, const Brackets& brackets,
                                         const Outline& outline) {
  return Reachability(source, brackets, outline).run(find_instantiators(source, brackets, outline));
}

}  // namespace cubinet::compile
