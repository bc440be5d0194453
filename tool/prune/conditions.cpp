#include "prune/conditions.h"

#include <algorithm>

namespace cubinet {
namespace {

bool is_qualifier(Symbol symbol) { return symbol == word::const_ || symbol == word::volatile_; }

}  // namespace

Conditions::Conditions(const TokenizedSource& source, const Brackets& brackets,
                       const Outline& outline, const Authors& authors)
    : source_(source),
      brackets_(brackets),
      outline_(outline),
      authors_(authors),
      is_class_(source.names.size()),
      is_namespace_(source.names.size()) {
  find_class_names();
  for (const Declaration& declaration : outline.declarations)
    if (declaration.is_class && !declaration.names.empty() &&
        !authors.is_platforms(declaration.span))
      find_conversions(declaration);
}

void Conditions::find_conversions(const Declaration& declaration) {
  const Symbol name = declaration.names[0];
  uint32_t token = declaration.span.begin;
  while (token < declaration.span.end && source_[token] != '{') token = brackets_.after(token);
  bool is_explicit = false;
  bool is_template = false;
  for (++token; token < declaration.span.end; token = brackets_.after(token)) {
    const Symbol symbol = source_[token];
    is_explicit = !is_any(symbol, ";{") &&
                  (is_explicit || (symbol == word::explicit_ && source_[token + 1] != '('));
    is_template = !is_any(symbol, ";{") && (is_template || symbol == word::template_);
    if (symbol != name || source_[token + 1] != '(' || is_explicit) continue;
    const Span parameters{token + 1, brackets_.after(token + 1)};
    if (is_template || source_.count(parameters, word::auto_) > 0)
      made_from_.emplace(name, word::end);
    for (uint32_t at = parameters.begin; at < parameters.end; ++at)
      if (is_class_[source_[at]] && source_[at] != name) made_from_.emplace(name, source_[at]);
  }
}

void Conditions::find_class_names() {
  for (const Declaration& declaration : outline_.declarations)
    if (declaration.is_class && !declaration.names.empty()) is_class_[declaration.names[0]] = true;
  for (const Declaration& declaration : outline_.declarations) {
    if (declaration.is_function || !declaration.qualifiers.empty()) continue;
    for (size_t i = declaration.is_class ? 1 : 0; i < declaration.names.size(); ++i) {
      // `typedef struct A A` names the same class again.
      const Symbol name = declaration.names[i];
      if (!declaration.is_alias || source_.count(declaration.span, name) < 2)
        is_class_[name] = false;
    }
  }
  for (const Symbol name : outline_.namespace_names) is_namespace_[name] = !is_class_[name];
  for (const Symbol name : outline_.namespace_names) is_class_[name] = false;
}

bool Conditions::is_class_in(const Declaration& declaration, Symbol name) const {
  return is_class_[name] && source_.count(declaration.template_head, name) == 0;
}

Conditions::ClassUse Conditions::class_use(const Declaration& declaration, Span item) const {
  uint32_t token = item.begin;
  while (is_qualifier(source_[token]) || source_[token] == word::scope ||
         (is_namespace_[source_[token]] && source_[token + 1] == word::scope))
    ++token;
  if (!is_class_in(declaration, source_[token])) return {};

  ClassUse use{source_[token++]};
  if (source_[token] == '<') {
    const uint32_t end = brackets_.after_angles(token);
    if (end == 0) return {};
    // With `typename A<T>::type` or `sizeof(T)` in them, the arguments deduce nothing.
    const bool is_plain =
        source_.count({token, end}, word::scope) + source_.count({token, end}, '(') == 0;
    for (; token < end; ++token)
      use.is_dependent |= is_plain && is_name(source_[token]) &&
                          source_.count(declaration.template_head, source_[token]) > 0;
  }
  for (; token < item.end; ++token) {
    const Symbol symbol = source_[token];
    use.is_pointer |= symbol == '*';
    // Anything else is a member, an expression, a pack or a default argument.
    if (symbol != '*' && symbol != '&' && !is_word(symbol)) return {};
  }
  return use;
}

// One for each item of a list in brackets; none if the list cannot be split.
std::vector<Conditions::ClassUse> Conditions::class_uses(const Declaration& declaration,
                                                         Span list) const {
  std::vector<ClassUse> uses;
  for (uint32_t begin = list.begin + 1, token = begin; token < list.end;) {
    if (source_[token] == ',' || token + 1 == list.end) {
      uses.push_back(class_use(declaration, {begin, token}));
      begin = ++token;
    } else {
      token = source_[token] == '<' ? brackets_.after_angles(token) : brackets_.after(token);
      if (token == 0) return {};
    }
  }
  return uses;
}

std::vector<Symbol> Conditions::classes_in(const Declaration& declaration, Span part) const {
  std::vector<Symbol> classes;
  for (uint32_t token = part.begin; token < part.end; ++token)
    if (is_class_in(declaration, source_[token])) classes.push_back(source_[token]);
  return classes;
}

Condition Conditions::of(const Declaration& declaration) const {
  const bool from_platform = authors_.is_platforms(declaration.span);
  // These only spare the host's compiler some work, or check the library itself.
  if (from_platform &&
      (declaration.is_assertion ||
       (declaration.is_extern_template && outline_.blocks[declaration.block].is_standard)))
    return {.never = true};
  if (declaration.names.empty() && !declaration.is_operator) return {};

  // A member defined outside its class goes with the class, not with every `size`.
  if (declaration.names.size() == 1)
    for (const Symbol qualifier : declaration.qualifiers)
      if (is_class_in(declaration, qualifier)) return {{qualifier}};

  if (declaration.is_operator && !declaration.qualifiers.empty()) return {};

  Condition condition{declaration.names};
  if (declaration.names.size() > 1 || !declaration.qualifiers.empty()) return condition;
  for (const ClassUse& use : class_uses(declaration, declaration.specialized_for))
    if (use.name != word::end) condition.all_of.push_back(use.name);
  if (declaration.is_function && from_platform) {
    const std::vector<ClassUse> parameters = class_uses(declaration, declaration.parameters);
    for (const ClassUse& use : parameters) {
      // Nothing converts to a deduced class. Only a null converts to a pointer, and
      // an intrinsic's first operand is never one.
      const bool is_operand =
          declaration.on_device && use.is_pointer && &use == &parameters.front();
      if (use.is_dependent || is_operand) condition.all_of.push_back(use.name);
    }
  }
  return declaration.is_operator ? of_operator(declaration, std::move(condition)) : condition;
}

// An operator applies to its classes, and also to whatever converts to them. The platform's
// conversions are named where they apply; others may not be.
Condition Conditions::of_operator(const Declaration& declaration, Condition condition) const {
  if (!condition.all_of.empty()) return condition;
  const bool in_device_code = declaration.on_device || declaration.is_constexpr;
  const bool from_platform = authors_.is_platforms(declaration.span);
  if (in_device_code && !from_platform) return {};

  const std::vector<ClassUse> parameters = class_uses(declaration, declaration.parameters);
  if (std::ranges::any_of(parameters, [](const ClassUse& use) { return use.name != word::end; })) {
    std::vector<Symbol> classes = classes_in(declaration, declaration.parameters);
    return {from_platform ? std::move(classes) : with_convertible_classes(std::move(classes))};
  }
  // The standard library's host operators on any type are for their own header's classes.
  if (!in_device_code && outline_.blocks[declaration.block].is_standard)
    return {classes_defined_beside(declaration)};
  return {};
}

// None if anything at all may convert.
std::vector<Symbol> Conditions::with_convertible_classes(std::vector<Symbol> classes) const {
  for (size_t i = 0, named = classes.size(); i < named; ++i) {
    for (auto [entry, end] = made_from_.equal_range(classes[i]); entry != end; ++entry) {
      if (entry->second == word::end) return {};
      classes.push_back(entry->second);
    }
  }
  return classes;
}

std::vector<Symbol> Conditions::classes_defined_beside(const Declaration& declaration) const {
  std::vector<Symbol> classes;
  for (const Declaration* other = &declaration;
       other != outline_.declarations.data() && other[-1].block == declaration.block;) {
    --other;
    if (other->is_class && !other->names.empty()) classes.push_back(other->names[0]);
  }
  return classes;
}

}  // namespace cubinet
