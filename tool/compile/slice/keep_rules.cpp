#include "compile/slice/keep_rules.h"

#include <algorithm>

namespace cubinet::compile {
namespace {

bool is_qualifier(Symbol symbol) { return symbol == word::const_ || symbol == word::volatile_; }

}  // namespace

KeepRules::KeepRules(const TokenizedSource& source, const Brackets& brackets,
                     const Outline& outline)
    : source_(source),
      brackets_(brackets),
      outline_(outline),
      is_class_(source.names.size()),
      is_namespace_(source.names.size()) {
  find_class_names();
}

// The `A` of `typedef struct A ...` or of `using B = std::A<T>;`, or word::end.
Symbol KeepRules::class_behind_alias(const Declaration& alias) const {
  if (source_[alias.span.begin] == word::typedef_) {
    const uint32_t key = brackets_.skip_annotations(alias.span.begin + 1);
    return is_class_key(source_[key]) ? source_[brackets_.skip_annotations(key + 1)] : word::end;
  }
  const uint32_t start = std::max(alias.span.begin, alias.template_head.end);
  const uint32_t name = start + 5;  // past `using B = std ::`
  const bool is_plain = name + 1 < alias.span.end && source_[start] == word::using_ &&
                        source_.spelling(name - 2) == "std" && source_[name + 1] == '<' &&
                        brackets_.after_angles(name + 1) + 1 == alias.span.end;
  return is_plain ? source_[name] : word::end;
}

void KeepRules::find_class_names() {
  for (const Declaration& declaration : outline_.declarations)
    if (declaration.is_class && !declaration.names.empty()) is_class_[declaration.names[0]] = true;
  for (const Declaration& declaration : outline_.declarations) {
    if (declaration.is_function || !declaration.qualifiers.empty()) continue;
    for (size_t i = declaration.is_class ? 1 : 0; i < declaration.names.size(); ++i) {
      // `typedef struct A A` names the same class again, as does `std::pmr::vector`.
      const Symbol name = declaration.names[i];
      if (name != class_behind_alias(declaration)) is_class_[name] = false;
    }
  }
  for (const Symbol name : outline_.namespace_names) is_namespace_[name] = !is_class_[name];
  for (const Symbol name : outline_.namespace_names) is_class_[name] = false;
}

bool KeepRules::is_class_in(const Declaration& declaration, Symbol name) const {
  return is_class_[name] && source_.count(declaration.template_head, name) == 0;
}

KeepRules::ClassUse KeepRules::class_use(const Declaration& declaration, Span item) const {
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
std::vector<KeepRules::ClassUse> KeepRules::class_uses(const Declaration& declaration,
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

std::vector<Symbol> KeepRules::classes_in(const Declaration& declaration, Span part) const {
  std::vector<Symbol> classes;
  for (uint32_t token = part.begin; token < part.end; ++token)
    if (is_class_in(declaration, source_[token])) classes.push_back(source_[token]);
  return classes;
}

KeepRule KeepRules::of(const Declaration& declaration) const {
  return declaration.in_platform() ? by_name_and_class(declaration) : by_name(declaration);
}

KeepRule KeepRules::by_name(const Declaration& declaration) const {
  if (declaration.names.empty()) return {};
  KeepRule rule{declaration.names};
  for (const Symbol qualifier : declaration.qualifiers) {
    if (is_namespace_[qualifier]) continue;
    // An alias may stand for any class.
    if (!is_class_[qualifier]) return {};
    rule.any_of.push_back(qualifier);
  }
  // Telling a bracket from a less-than is guesswork, and a wrong guess hides the true name.
  // But a function's name comes before `(`, and a specialisation's before `<`.
  for (uint32_t token = declaration.span.begin; token < declaration.span.end;
       token = brackets_.after(token)) {
    if (source_[token] == word::operator_) return {};
    if (!is_name(source_[token])) continue;
    const Symbol next = source_[brackets_.skip_annotations(token + 1)];
    if (next == '(' || (next == '<' && declaration.is_template))
      rule.any_of.push_back(source_[token]);
  }
  return rule;
}

KeepRule KeepRules::by_name_and_class(const Declaration& declaration) const {
  // These only spare the host's compiler some work, or check the library itself.
  if (declaration.is_assertion ||
      (declaration.is_extern_template && outline_.blocks[declaration.block].is_standard))
    return {.never = true};
  if (declaration.names.empty() && !declaration.is_operator) return {};

  // A member defined outside its class goes with the class, not with every `size`.
  if (declaration.names.size() == 1)
    for (const Symbol qualifier : declaration.qualifiers)
      if (is_class_in(declaration, qualifier)) return {{qualifier}};

  if (declaration.is_operator && !declaration.qualifiers.empty()) return {};

  KeepRule rule{declaration.names};
  if (declaration.names.size() > 1 || !declaration.qualifiers.empty()) return rule;
  for (const ClassUse& use : class_uses(declaration, declaration.specialized_for))
    if (use.name != word::end) rule.all_of.push_back(use.name);
  if (declaration.is_function) {
    const std::vector<ClassUse> parameters = class_uses(declaration, declaration.parameters);
    for (const ClassUse& use : parameters) {
      // Nothing converts to a deduced class. Only a null converts to a pointer, and
      // an intrinsic's first operand is never one.
      const bool is_operand =
          declaration.on_device && use.is_pointer && &use == &parameters.front();
      if (use.is_dependent || is_operand) rule.all_of.push_back(use.name);
    }
  }
  return declaration.is_operator && rule.all_of.empty() ? of_operator(declaration) : rule;
}

// An operator applies to its classes, and also to whatever converts to them.
KeepRule KeepRules::of_operator(const Declaration& declaration) const {
  const Block& block = outline_.blocks[declaration.block];
  // Outside a namespace, it is a candidate for operands of any type.
  if (block.namespaces.empty()) return {};
  const std::vector<ClassUse> parameters = class_uses(declaration, declaration.parameters);
  if (std::ranges::any_of(parameters, [](const ClassUse& use) { return use.name != word::end; }))
    return {classes_in(declaration, declaration.parameters)};
  // The standard library's host operators on any type are for their own header's classes.
  if (block.is_standard && !declaration.on_device && !declaration.is_constexpr)
    return {classes_defined_beside(declaration)};
  return {};
}

std::vector<Symbol> KeepRules::classes_defined_beside(const Declaration& declaration) const {
  std::vector<Symbol> classes;
  for (const Declaration* other = &declaration;
       other != outline_.declarations.data() && other[-1].block == declaration.block;) {
    --other;
    if (other->is_class && !other->names.empty()) classes.push_back(other->names[0]);
  }
  return classes;
}

}  // namespace cubinet::compile
