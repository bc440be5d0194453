#include "compile/cache/directives.h"

#include <algorithm>

#include "util/cpp_tokens.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr std::string_view blanks = " \t\r\f\v";

// Joins the lines that end in a backslash. GCC allows blanks after it.
std::string without_splices(std::string_view text) {
  std::string joined;
  for (size_t at = 0; (at = text.find('\\')) != std::string_view::npos;) {
    const size_t next = text.find_first_not_of(blanks, at + 1);
    const bool is_splice = next != std::string_view::npos && text[next] == '\n';
    joined += text.substr(0, is_splice ? at : at + 1);
    text.remove_prefix(is_splice ? next + 1 : at + 1);
  }
  return joined.append(text);
}

// Returns false at the end of the line.
bool skip_to_token(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    if (!text.starts_with("/*")) return !text.empty() && text[0] != '\n' && !text.starts_with("//");
    text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
  }
}

// One, if the line ends first.
size_t length_up_to(char closer, std::string_view text) {
  for (size_t i = 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == closer) return i + 1;
    if (text[i] == '\\') ++i;
  }
  return 1;
}

// The quote in `1'000` opens no literal.
size_t length_of_word(std::string_view text) {
  const auto continues = [&](char c) {
    return is_identifier_character(c) || (c == '\'' && is_digit(text[0]));
  };
  return std::ranges::find_if_not(text, continues) - text.begin();
}

std::string take_token(std::string_view& text, bool may_be_header) {
  size_t length = length_of_word(text);
  if (text[0] == '"' || text[0] == '\'') length = length_up_to(text[0], text);
  if (text[0] == '<' && may_be_header) length = length_up_to('>', text);
  if (text.starts_with("##")) length = 2;
  std::string token(text.substr(0, std::max<size_t>(length, 1)));
  text.remove_prefix(token.size());
  return token;
}

Directive read_directive(std::string_view text) {
  Directive directive;
  if (skip_to_token(text)) directive.name = take_token(text, false);
  if (!is_in(" if elif define include include_next import embed ", directive.name)) return {};
  const bool defines = directive.name == "define";
  std::vector<std::string>& tokens = directive.tokens;
  while (skip_to_token(text)) {
    const bool is_first_operand = tokens.size() == (defines ? 1 : 0);
    tokens.push_back(
        take_token(text, is_first_operand || (!tokens.empty() && tokens.back() == "(")));
    if (defines && tokens.size() == 1 && text.starts_with('(')) {
      tokens.emplace_back(parameter_list);
      text.remove_prefix(1);
    }
  }
  return directive;
}

}  // namespace

std::vector<Directive> read_directives(std::string_view text) {
  const std::string joined =
      replace_all(replace_all(without_splices(text), "%:", "#"), "?\?=", "#");
  std::vector<Directive> directives;
  for (size_t at = 0; (at = joined.find('#', at)) != std::string::npos;)
    if (Directive found = read_directive(std::string_view(joined).substr(++at));
        !found.tokens.empty())
      directives.push_back(std::move(found));
  return directives;
}

}  // namespace cubinet::compile
