#include "compile/cache/directives.h"

#include <algorithm>

#include "util/cpp_tokens.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// Joins the lines that end in a backslash. GCC allows blanks after it.
std::string without_splices(std::string_view text) {
  std::string joined;
  for (size_t at = 0; (at = text.find('\\')) != std::string_view::npos;) {
    const size_t next = text.find_first_not_of(" \t\r\f\v", at + 1);
    const bool is_splice = next != std::string_view::npos && text[next] == '\n';
    joined += text.substr(0, is_splice ? at : at + 1);
    text.remove_prefix(is_splice ? next + 1 : at + 1);
  }
  return joined.append(text);
}

// Empty at the end of the line.
std::string_view take_token(std::string_view& text, bool may_be_header) {
  CppLexer lexer(text);
  CppToken token = lexer.next(may_be_header);
  while (token.kind == TokenKind::comment) token = lexer.next(may_be_header);
  if (token.ends_line()) return {};
  // It may be a less-than, or the `#` may have been in a comment or a string.
  if (token.kind == TokenKind::unclosed) token.text = token.text.substr(0, 1);
  text = {token.text.end(), text.end()};
  return token.text;
}

Directive read_directive(std::string_view text) {
  Directive directive{std::string(take_token(text, false))};
  if (!is_one_of(directive.name,
                 {"if", "elif", "define", "include", "include_next", "import", "embed"}))
    return {};
  const bool defines = directive.name == "define";
  std::vector<std::string>& tokens = directive.tokens;
  while (true) {
    const bool is_first_operand = tokens.size() == (defines ? 1 : 0);
    const std::string_view token =
        take_token(text, is_first_operand || (!tokens.empty() && tokens.back() == "("));
    if (token.empty()) return directive;
    tokens.emplace_back(token);
    if (defines && tokens.size() == 1 && text.starts_with('(')) {
      tokens.emplace_back(parameter_list);
      text.remove_prefix(1);
    }
  }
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
