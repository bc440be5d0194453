#include "compile/slice/needed_classes.h"

namespace cubinet::compile {

NeededClasses::NeededClasses(const Outline& outline)
    : outline_(outline), source_(outline.source), kinds_(source_.names.size()) {
  for (const Declaration& declaration : outline.declarations) {
    // Neither gives a name a new meaning. A function may be a deduction guide.
    if (!declaration.qualifiers.empty() || declaration.is_function) continue;
    for (const Symbol name : declaration.names) {
      if (declaration.is_class && name == declaration.names[0])
        kinds_[name] |= class_name;
      else
        kinds_[name] |= declaration.is_alias ? alias_name : other_name;
    }
  }
}

std::vector<Symbol> NeededClasses::to_specialise(const Declaration& declaration) const {
  return in_list(declaration, declaration.specialized_for, class_name, false);
}

std::vector<Symbol> NeededClasses::to_call(const Declaration& function, bool only_deduced) const {
  // Nothing names an operator, so its types are all that can keep `std::ostream` out.
  const bool counts_aliases = function.is_operator && !function.on_device;
  return in_list(function, function.parameters, class_name | (counts_aliases ? alias_name : 0),
                 only_deduced);
}

std::vector<Symbol> NeededClasses::in_list(const Declaration& declaration, Span list, uint8_t kinds,
                                           bool only_deduced) const {
  std::vector<Symbol> classes;
  for (uint32_t begin = list.begin + 1, token = begin; token < list.end;) {
    if (source_[token] == ',' || token + 1 == list.end) {
      if (const Symbol name = in_item(declaration, {begin, token}, kinds, only_deduced))
        classes.push_back(name);
      begin = ++token;
    } else {
      token = source_[token] == '<' ? outline_.brackets.after_angles(token)
                                    : outline_.brackets.after(token);
      if (token == 0) return {};
    }
  }
  return classes;
}

// The `list` of `const std::list<T>& items`, or word::end.
Symbol NeededClasses::in_item(const Declaration& declaration, Span item, uint8_t kinds,
                              bool only_deduced) const {
  const auto is_parameter = [&](Symbol name) {
    return is_name(name) && source_.count(declaration.template_head, name) > 0;
  };
  uint32_t token = item.begin;
  while (source_[token] == word::const_ || source_[token] == word::volatile_ ||
         source_[token] == word::scope ||
         (source_[token + 1] == word::scope && outline_.namespaces.is_name_of_any(source_[token])))
    ++token;
  const Symbol name = source_[token++];
  // An alias that has a class's name nearly always stands for that class.
  if ((kinds_[name] & kinds) == 0 || is_parameter(name)) return word::end;

  bool is_deduced = false;
  if (source_[token] == '<') {
    const uint32_t end = outline_.brackets.after_angles(token);
    if (end == 0) return word::end;
    for (; token < end; ++token) is_deduced |= is_parameter(source_[token]);
  }
  // Anything else is a member, an expression, a pack or a default argument.
  for (; token < item.end; ++token)
    if (!is_any(source_[token], "*&") && !is_word(source_[token])) return word::end;
  return is_deduced || !only_deduced ? name : word::end;
}

}  // namespace cubinet::compile
