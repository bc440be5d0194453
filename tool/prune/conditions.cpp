#include "prune/conditions.h"

#include <algorithm>
#include <unordered_set>

namespace cubinet {
namespace {

bool is_qualifier(Symbol symbol) { return symbol == word::const_ || symbol == word::volatile_; }

}  // namespace

Conditions::Conditions(const TokenizedSource& source, const Brackets& brackets,
                       const Outline& outline, std::string_view toolkit_folder)
    : source_(source),
      brackets_(brackets),
      outline_(outline),
      is_class_(source.names.size()),
      is_namespace_(source.names.size()) {
  // A macro from a system header marks its expansion as system text, in a user's file too.
  std::unordered_set<std::string_view> users_files{""};
  for (const Origin& origin : source.origins) {
    const bool in_toolkit = !toolkit_folder.empty() && origin.quoted_file.find(toolkit_folder) == 1;
    if (!origin.is_system && !in_toolkit) users_files.insert(origin.quoted_file);
  }
  for (const Origin& origin : source.origins)
    origin_is_users_.push_back(users_files.contains(origin.quoted_file));
  find_class_names();
}

bool Conditions::is_users(Span span) const {
  return origin_is_users_[&source_.origin_of(span.begin) - source_.origins.data()];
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

std::vector<Symbol> Conditions::classes_in_parameters(const Declaration& declaration) const {
  std::vector<Symbol> classes;
  for (uint32_t token = declaration.parameters.begin; token < declaration.parameters.end; ++token)
    if (is_class_in(declaration, source_[token])) classes.push_back(source_[token]);
  return classes;
}

Condition Conditions::of(const Declaration& declaration) const {
  const bool from_user = is_users(declaration);
  // These only spare the host's compiler some work, or check the library itself.
  if ((declaration.is_extern_template && outline_.blocks[declaration.block].is_standard) ||
      (declaration.is_assertion && !from_user))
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
  if (declaration.is_function && !from_user) {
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

// An operator applies to its classes, and also to whatever converts to them. A library's
// conversions are named where they apply; a user's may not be.
Condition Conditions::of_operator(const Declaration& declaration, Condition condition) const {
  if (!condition.all_of.empty()) return condition;
  const bool in_device_code = declaration.on_device || declaration.is_constexpr;
  if (in_device_code && is_users(declaration)) return {};

  const std::vector<ClassUse> parameters = class_uses(declaration, declaration.parameters);
  if (std::ranges::any_of(parameters, [](const ClassUse& use) { return use.name != word::end; }))
    return {classes_in_parameters(declaration)};
  // The standard library's host operators on any type are for their own header's classes.
  if (!in_device_code && outline_.blocks[declaration.block].is_standard)
    return {classes_defined_beside(declaration)};
  return {};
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
