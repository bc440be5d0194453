#include "bundle/typed/cpp_text.h"

#include <cctype>

#include "util/text.h"

namespace cubinet::bundle {
namespace {

// With the names that a namespace of the header could not have for other reasons.
constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq cubinet linux main std unix ";

}  // namespace

std::string to_identifier(std::string_view text) {
  std::string identifier;
  bool after_gap = false;
  for (const char c : text) {
    if (is_word_character(c) && after_gap && !identifier.empty()) identifier += '_';
    if (is_word_character(c)) identifier += c;
    after_gap = !is_word_character(c);
  }
  if (identifier.empty() || std::isdigit(identifier[0]) != 0) identifier.insert(0, "_");
  return is_in(keywords, identifier) ? identifier + '_' : identifier;
}

std::string to_string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?')
      literal += c;
    else
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

// The full stop keeps a final backslash from joining the next line to the comment.
std::string to_comment(std::string_view text) { return "// " + printable(text) + ".\n"; }

std::string to_number(const std::string& digits) {
  if (digits == "-9223372036854775808") return "(-9223372036854775807 - 1)";
  const bool is_huge = digits.find_first_not_of("0123456789") == std::string::npos &&
                       std::stoull(digits) > INT64_MAX;
  return is_huge ? digits + 'U' : digits;
}

Scope scope_in_bundle(const std::string& bundle, const Scope& namespaces) {
  Scope scope = namespaces;
  std::erase_if(scope, [](const facts::Namespace& each) { return each.name.empty(); });
  if (!scope.empty() && scope[0].name == bundle) scope.erase(scope.begin());
  if (!scope.empty() && scope[0].name == "bundle") scope[0].name += '_';  // a function's name
  scope.insert(scope.begin(), {bundle});
  return scope;
}

std::string qualify(const Scope& scope, const std::string& name) {
  std::string qualified;
  for (const facts::Namespace& each : scope) qualified += "::" + each.name;
  return qualified + "::" + name;
}

void ScopedText::add(const Scope& scope, std::string_view text) {
  std::string opening;
  std::string closing;
  for (const facts::Namespace& each : scope) {
    opening += fmt::format("{}namespace {} {{\n", each.is_inline ? "inline " : "", each.name);
    closing.insert(0, fmt::format("}}  // namespace {}\n", each.name));
  }
  if (opening != opening_ || text_.empty()) text_ += closing_ + '\n' + opening;
  opening_ = opening;
  closing_ = closing;
  text_ += text;
}

std::string ScopedText::text() const { return text_ + closing_; }

}  // namespace cubinet::bundle
