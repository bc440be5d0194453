#include "compile/slice/source_text.h"

#include <algorithm>
#include <array>

#include "util/cpp_tokens.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// The reader joins lines only between tokens and inside comments and literals.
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

class SourceReader {
 public:
  explicit SourceReader(std::string_view text) : text_(text), source_{.text = text} {}

  std::optional<SourceText> read() {
    size_t preamble_size = 0;
    while (at_ < text_.size()) {
      const size_t begin = at_;
      const std::string line(trim(take_line()));
      line_number_ += std::ranges::count(text_.substr(begin, at_ - begin), '\n');
      const std::string_view directive = directive_of(line);
      if (is_unclosed_ || line.starts_with("%:") ||
          (directive == "define" && contains(line, "defined")) ||
          !is_one_of(directive, {"", "include", "define", "undef", "if", "ifdef", "ifndef", "elif",
                                 "else", "endif", "pragma", "error", "warning"}))
        return std::nullopt;

      // A macro in these may stand for `__LINE__`.
      const bool is_computed =
          directive == "include" && !line.ends_with('>') && !line.ends_with('"');
      if (is_computed || is_one_of(directive, {"if", "elif"}))
        source_.preamble += std::to_string(line_number_) + ':';
      if (!line.empty()) source_.preamble += line + '\n';
      if (directive != "include") continue;
      source_.includes.push_back({begin, at_, line_number_ + (text_[at_ - 1] == '\n' ? 0 : 1)});
      preamble_size = source_.preamble.size();
    }
    source_.preamble.resize(preamble_size);
    return std::move(source_);
  }

 private:
  bool skip(std::string_view expected) {
    if (!text_.substr(at_).starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }
  bool skip_splice() { return skip("\\\n") || skip("\\\r\n"); }
  bool is_in_line() const { return at_ < text_.size() && text_[at_] != '\n'; }
  void skip_to(size_t end) {
    is_unclosed_ = is_unclosed_ || end == std::string_view::npos;
    at_ = std::min(end, text_.size());
  }

  // One logical line, with a space for each comment.
  std::string take_line() {
    std::string line;
    while (is_in_line()) {
      if (skip_splice()) continue;
      if (skip("//")) {
        while (is_in_line()) at_ += skip_splice() ? 0 : 1;
      } else if (skip("/*")) {
        skip_to(text_.find("*/", at_));
        skip("*/");
        line += ' ';
      } else {
        line += take_token(text_[at_] == '<' && directive_of(trim(line)) == "include");
      }
    }
    skip("\n");
    return line;
  }

  std::string_view take_token(bool is_header_name) {
    const size_t start = at_;
    const char first = text_[at_++];
    if (const size_t end = first == '"' ? end_of_raw_string(text_, start) : start; end != start) {
      skip_to(end);
    } else if (first == '"' || first == '\'' || is_header_name) {
      skip_literal(is_header_name ? '>' : first);
    } else if (is_identifier_character(first)) {
      while (at_ < text_.size() && continues_word(is_digit(first))) ++at_;
      source_.names.insert(text_.substr(start, at_ - start));
    }
    return text_.substr(start, at_ - start);
  }

  bool continues_word(bool is_number) const {
    const bool is_separator =
        text_[at_] == '\'' && at_ + 1 < text_.size() && is_identifier_character(text_[at_ + 1]);
    return is_identifier_character(text_[at_]) ||
           (is_number && (text_[at_] == '.' || is_separator));
  }

  // As in GCC, one that is not closed ends with its line.
  void skip_literal(char closer) {
    while (is_in_line()) {
      if (skip_splice()) continue;
      const char c = text_[at_++];
      if (c == closer) return;
      if (c == '\\' && is_in_line()) ++at_;
    }
  }

  std::string_view text_;
  size_t at_ = 0;
  uint64_t line_number_ = 1;  // of the line at `at_`, between lines
  bool is_unclosed_ = false;
  SourceText source_;
};

}  // namespace

std::optional<SourceText> read_source_text(std::string_view text) {
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  return is_spelled_plainly(text) ? SourceReader(text).read() : std::nullopt;
}

}  // namespace cubinet::compile
