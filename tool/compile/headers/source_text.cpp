#include "compile/headers/source_text.h"

#include <algorithm>
#include <array>

#include "util/cpp_tokens.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// The lexer joins lines only between tokens and inside comments and literals.
bool is_splice_inside_token(std::string_view text, size_t backslash) {
  const size_t newline = text.find_first_not_of(" \t\r", backslash + 1);
  if (newline == std::string_view::npos) return true;
  if (text[newline] != '\n') return false;
  if (!is_one_of(text.substr(backslash + 1, newline - backslash - 1), {"", "\r"})) return true;
  if (backslash == 0 || newline + 1 == text.size()) return true;
  const char before = text[backslash - 1];
  const char after = text[newline + 1];
  const auto is_wordy = [](char c) { return is_identifier_character(c) || c == '\'' || c == '"'; };
  return before == '\\' || after == '\\' || (is_wordy(before) && is_wordy(after)) ||
         ((before == '/' || before == '*') && (after == '/' || after == '*'));
}

bool is_spelled_plainly(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest[0] == '\0' || rest[0] == '\f' || rest[0] == '\v' ||
        (rest[0] == '\r' && !rest.starts_with("\r\n")) ||
        (rest[0] == '\\' && is_splice_inside_token(text, at)))
      return false;
  }
  // The trigraphs for `#`, `\` and `^`, of which the last holds a quote.
  return std::ranges::none_of(std::array{"?\?=", "?\?/", "?\?'"},
                              [&](const char* trigraph) { return contains(text, trigraph); });
}

// `include` for `# include <a>`; empty for a line of code.
std::string_view directive_of(std::string_view line) {
  if (!line.starts_with('#')) return {};
  line = trim(line.substr(1));
  return line.substr(0, std::ranges::find_if_not(line, is_identifier_character) - line.begin());
}

// One logical line, with a space for each comment. Nothing if the text ends inside a token.
std::optional<std::string> take_line(CppLexer& lexer, SourceText& source) {
  std::string line;
  while (true) {
    const size_t gap = lexer.offset();
    const CppToken token = lexer.next(directive_of(trim(line)) == "include");
    if (token.ends_line()) return std::string(trim(line));
    if (token.kind == TokenKind::unclosed && lexer.offset() == source.text.size())
      return std::nullopt;
    if (token.kind == TokenKind::word) source.names.insert(token.text);
    std::copy_if(&source.text[gap], token.text.begin(), std::back_inserter(line),
                 [](char c) { return c == ' ' || c == '\t'; });
    line += token.kind == TokenKind::comment ? " " : token.text;
  }
}

bool can_be_replayed(std::string_view line) {
  const std::string_view directive = directive_of(line);
  if (line.starts_with("%:") || (directive == "define" && contains(line, "defined"))) return false;
  return is_one_of(directive, {"", "include", "define", "undef", "if", "ifdef", "ifndef", "elif",
                               "else", "endif", "pragma", "error", "warning"});
}

}  // namespace

std::optional<SourceText> read_source_text(std::string_view text) {
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  if (!is_spelled_plainly(text)) return std::nullopt;

  SourceText source{.text = text};
  size_t preamble_size = 0;
  uint64_t next_line = 1;
  for (CppLexer lexer(text); lexer.offset() < text.size();) {
    const size_t begin = lexer.offset();
    const std::optional<std::string> line = take_line(lexer, source);
    if (!line || !can_be_replayed(*line)) return std::nullopt;
    const size_t end = lexer.offset();
    next_line += std::ranges::count(text.substr(begin, end - begin), '\n');

    // A macro in these may stand for `__LINE__`.
    const std::string_view directive = directive_of(*line);
    const bool is_computed =
        directive == "include" && !line->ends_with('>') && !line->ends_with('"');
    if (is_computed || is_one_of(directive, {"if", "elif"}))
      source.preamble += std::to_string(next_line) + ':';
    if (!line->empty()) source.preamble += *line + '\n';
    if (directive != "include") continue;
    source.includes.push_back({begin, end, next_line + (text[end - 1] == '\n' ? 0 : 1)});
    preamble_size = source.preamble.size();
  }
  source.preamble.resize(preamble_size);
  return source;
}

}  // namespace cubinet::compile
