#include "fast/builtins.h"

#include <map>
#include <set>

#include "prune/tokens.h"
#include "support/text.h"

namespace cubinet {
namespace {

// Written like a call in lowered code, and the same for every target.
constexpr std::string_view syntax =
    " ___device__ __launch_bounds__ __aligned__ __alloc_size__ __alloc_align__ __nonnull__ "
    "__format__"
    " __visibility__ __deprecated__ __text__ __builtin_offsetof __builtin_expect __alignof__ ";
// Types whose arithmetic is native only on some targets.
constexpr std::string_view sensitive_types = " __bf16 _Float16 __fp16 __float128 _Float128 ";
constexpr std::string_view scalar_words =
    " void char short int long float double signed unsigned const volatile * __restrict__ ";

// `float sinf(float)` from the line that declares it; nothing if a type is not a scalar.
std::string prototype_of(const TokenizedSource& code, size_t name) {
  const auto is_scalar = [&](size_t token) { return is_in(scalar_words, code.spelling(token)); };
  size_t first = name;
  while (first > 1 && is_scalar(first - 1)) --first;
  if (first == name || code[first - 1] != ')') return std::string(unknown_builtin);
  std::string text;
  for (size_t token = first; code[token - 1] != ')' || token == first; ++token) {
    if (code[token] == word::end) return std::string(unknown_builtin);
    const std::string_view spelling = code.spelling(token);
    const bool is_size = spelling == "size_t" || spelling == "_ZSt6size_t";
    if (token > name + 1 && !is_scalar(token) && !is_size && !contains(",.)", spelling))
      return std::string(unknown_builtin);
    text += is_size ? "unsigned long" : spelling;
    if (spelling != ".") text += ' ';
  }
  return text;
}

struct BuiltinNames {
  std::map<Symbol, size_t> declared;  // as functions, with the token
  std::set<Symbol> defined;
  std::set<Symbol> used;
  std::set<Symbol> called;
};

BuiltinNames names_in(const TokenizedSource& code) {
  BuiltinNames names;
  Symbol last_declared = word::end;
  int braces = 0;
  int parentheses = 0;
  for (size_t token = 1; code[token] != word::end; ++token) {
    const Symbol symbol = code[token];
    if (symbol == '{' && braces++ == 0 && code[token - 1] == ')')
      names.defined.insert(last_declared);
    braces -= symbol == '}' ? 1 : 0;
    parentheses += (symbol == '(' ? 1 : 0) - (symbol == ')' ? 1 : 0);
    if (!is_name(symbol)) continue;
    const bool is_call = code[token + 1] == '(' && !is_in(syntax, code.names[symbol]);
    if (braces > 0) names.used.insert(symbol);
    if (braces > 0 && is_call) names.called.insert(symbol);
    if (braces == 0 && parentheses == 0 && is_call)
      names.declared.emplace(last_declared = symbol, token);
  }
  return names;
}

}  // namespace

std::string builtins_used(const std::optional<std::string>& lowered_code) {
  if (!lowered_code || lowered_code->empty()) return std::string(unknown_builtin);
  TokenizedSource code;
  try {
    code = tokenize(*lowered_code);
  } catch (const CannotPrune&) {
    return std::string(unknown_builtin);
  }

  const auto [declared, defined, used, called] = names_in(code);
  std::set<std::string> prototypes;
  for (const auto& [symbol, token] : declared)
    if (used.contains(symbol) && !defined.contains(symbol))
      prototypes.insert(prototype_of(code, token));
  for (const Symbol symbol : called)
    if (!declared.contains(symbol) && code.names[symbol].starts_with("__"))
      prototypes.emplace(unknown_builtin);
  for (const std::string_view type : split(sensitive_types, " "))
    if (used.contains(code.find(type))) prototypes.emplace(unknown_builtin);
  return join({prototypes.begin(), prototypes.end()}, "\n");
}

}  // namespace cubinet
