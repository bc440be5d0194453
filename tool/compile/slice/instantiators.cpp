#include "compile/slice/instantiators.h"

#include <algorithm>

#include "compile/slice/symbol_index.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// The names that stand somewhere as `name<...>` with no call after it.
std::vector<bool> uncalled_templates(const TokenizedSource& source, const Brackets& brackets,
                                     const std::vector<Declaration>& declarations) {
  std::vector<bool> is_ambiguous(source.names.size());
  for (const Declaration& declaration : declarations)
    if (declaration.is_template && declaration.on_device && declaration.body == 0)
      for (const Symbol name : declaration.names) is_ambiguous[name] = declaration.is_function;
  std::vector<bool> uncalled(source.names.size());
  for (uint32_t token = 0; source[token] != word::end; ++token) {
    if (!is_ambiguous[source[token]] || source[token + 1] != '<') continue;
    const uint32_t end = brackets.after_angles(token + 1);
    if (end != 0 && source[end] < word::scope && !is_any(source[end], "({"))
      uncalled[source[token]] = true;
  }
  return uncalled;
}

// Whether this declaration, which mentions `name`, lets its own users pick new instances of it.
// An ordinary function does not, unless `name` may be part of its signature.
bool propagates_instantiation(const TokenizedSource& source, const Declaration& declaration,
                              Symbol name) {
  if (declaration.names.empty()) return !declaration.is_assertion;
  if (declaration.is_instantiation) return false;
  if (declaration.body == 0 || declaration.is_template) return true;
  const Span signature{declaration.span.begin, declaration.body};
  return source.count(signature, name) > 0 || source.count(signature, word::auto_) > 0;
}

class InstantiatorSearch {
 public:
  InstantiatorSearch(const TokenizedSource& source, const Brackets& brackets,
                     const Outline& outline)
      : source_(source),
        declarations_(outline.declarations),
        uncalled_(uncalled_templates(source, brackets, declarations_)),
        found_(declarations_.size()),
        in_chain_(declarations_.size()),
        followed_(source.names.size()),
        mentioned_by_(source.names.size()),
        is_user_class_(source.names.size()),
        called_by_platform_(source.names.size()) {}

  std::vector<bool> run() {
    for (uint32_t i = 0; i < declarations_.size(); ++i) {
      index_mentions(i);
      if (!is_emitted_for_each_use(declarations_[i])) continue;
      if (declarations_[i].in_platform()) return std::vector<bool>(declarations_.size(), true);
      add_to_chain(i);
    }
    follow_chain();
    if (!std::ranges::all_of(chain_,
                             [&](uint32_t i) { return is_only_used_by_name(declarations_[i]); }))
      for (uint32_t i = 0; i < declarations_.size(); ++i)
        found_[i] = !declarations_[i].in_platform();

    for (uint32_t i = 0; i < declarations_.size(); ++i)
      if (depends_on_first_use(declarations_[i])) add_to_chain(i);
    follow_chain();
    return std::move(found_);
  }

 private:
  bool is_emitted_for_each_use(const Declaration& declaration) const {
    // `auto` parameters make a template too.
    if (declaration.has_kernel)
      return declaration.is_template || !declaration.is_function || declaration.names.empty() ||
             source_.count(declaration.parameters, word::auto_) > 0;
    if (!declaration.is_template || !declaration.on_device) return false;
    // `T x(y)` reads like a function.
    return is_device_variable(declaration) ||
           (declaration.body == 0 && !declaration.in_platform() &&
            (declaration.names.empty() || uncalled_[declaration.names[0]]));
  }

  // Device templates are compiled in the order of their first use, even by code that never runs,
  // and their strings and variables are laid out in that order. A class template's friends are
  // defined by its first use.
  bool depends_on_first_use(const Declaration& declaration) const {
    if (declaration.in_platform()) return false;
    const bool has_template = source_.count(declaration.span, word::template_) > 0 ||
                              source_.count(declaration.parameters, word::auto_) > 0;
    return has_template &&
           (declaration.has_device_code || source_.count(declaration.span, word::friend_) > 0);
  }

  void index_mentions(uint32_t index) {
    const bool from_platform = declarations_[index].in_platform();
    if (!from_platform && declarations_[index].is_class && !declarations_[index].names.empty())
      is_user_class_[declarations_[index].names[0]] = true;
    for (uint32_t token = declarations_[index].span.begin; token < declarations_[index].span.end;
         ++token) {
      if (!is_name(source_[token])) continue;
      if (!from_platform)
        mentioned_by_.add(source_[token], index);
      else if (is_any(source_[token + 1], "(<"))
        called_by_platform_[source_[token]] = true;
    }
  }

  // The platform may find a function by argument-dependent lookup. A range-based `for` and a
  // structured binding call these three without naming them.
  bool may_be_called_implicitly(Symbol name) const {
    return called_by_platform_[name] || is_one_of(source_.names[name], {"begin", "end", "get"});
  }

  bool is_only_used_by_name(const Declaration& declaration) const {
    if (declaration.names.empty() || !declaration.qualifiers.empty() || declaration.is_class)
      return false;
    if (is_device_variable(declaration)) return true;
    return declaration.is_function &&
           (declaration.has_kernel || std::ranges::none_of(declaration.names, [&](Symbol name) {
              return may_be_called_implicitly(name);
            }));
  }

  void add_to_chain(uint32_t index) {
    if (!in_chain_[index]) chain_.push_back(index);
    in_chain_[index] = true;
  }

  void follow_chain() {
    while (links_followed_ < chain_.size()) {
      const Declaration& link = declarations_[chain_[links_followed_++]];
      for (const Symbol name : link.names) follow(name);
      if (!link.is_operator) continue;
      for (uint32_t token = link.parameters.begin; token < link.parameters.end; ++token)
        if (is_user_class_[source_[token]]) follow(source_[token]);
    }
  }

  void follow(Symbol name) {
    if (followed_[name]) return;
    followed_[name] = true;
    mentioned_by_.for_each(name, [&](uint32_t user) {
      found_[user] = true;
      if (propagates_instantiation(source_, declarations_[user], name)) add_to_chain(user);
    });
  }

  const TokenizedSource& source_;
  const std::vector<Declaration>& declarations_;
  const std::vector<bool> uncalled_;
  std::vector<bool> found_;
  std::vector<uint32_t> chain_;  // the declarations whose users must stay
  std::vector<bool> in_chain_;
  size_t links_followed_ = 0;
  std::vector<bool> followed_;
  SymbolIndex mentioned_by_;         // outside the platform
  std::vector<bool> is_user_class_;  // declared outside the platform
  std::vector<bool> called_by_platform_;
};

}  // namespace

bool is_device_variable(const Declaration& declaration) {
  return declaration.on_device && !declaration.is_function && !declaration.is_builtin;
}

std::vector<bool> find_instantiators(const TokenizedSource& source, const Brackets& brackets,
                                     const Outline& outline) {
  return InstantiatorSearch(source, brackets, outline).run();
}

}  // namespace cubinet::compile
