#include "compile/headers/header_scan.h"

#include <algorithm>

#include "util/cpp_tokens.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using Kind = WrittenDirective::Kind;

// The lexer would read two words, and no directive in `%:define`.
void refuse_hidden_words(std::string_view text) {
  for (size_t at = 1; (at = text.find('\\', at)) != std::string_view::npos; ++at) {
    const size_t next = text.find_first_not_of("\\\r\n", at);
    if (next < text.size() && text[next - 1] == '\n' && is_identifier_character(text[at - 1]) &&
        is_identifier_character(text[next]))
      throw CannotDerive("a line break within a word");
  }
}

// The operand of `_Pragma`.
bool is_pragma_on_macro_stack(const CppToken& token) {
  return token.kind == TokenKind::literal &&
         (contains(token.text, "push_macro") || contains(token.text, "pop_macro"));
}

class FileScanner {
 public:
  FileScanner(std::string_view text, Vocabulary& vocabulary)
      : lexer_(text), vocabulary_(vocabulary), file_{text} {}

  WrittenFile run() {
    while (lexer_.offset() < file_.text.size()) {
      const size_t begin = lexer_.offset();
      CppToken token = next();
      if (token.text == "#") {
        read_directive(begin);
        continue;
      }
      for (; !token.ends_line(); token = next()) {
        if (token.kind == TokenKind::word) file_.words.push_back(vocabulary_.id_of(token.text));
        if (is_pragma_on_macro_stack(token)) file_.words.push_back(vocabulary_.id_of("pop_macro"));
        if (token.text == "%" && lexer_.peek() == ':') throw CannotDerive("a digraph");
      }
    }
    return std::move(file_);
  }

 private:
  CppToken next(bool may_be_header = false) {
    CppToken token = lexer_.next(may_be_header);
    while (token.kind == TokenKind::comment) token = lexer_.next(may_be_header);
    return token;
  }

  void read_directive(size_t begin) {
    line_.clear();
    for (CppToken token = next(); !token.ends_line();
         token = next(line_.size() == 1 && line_[0].text.starts_with("include")))
      line_.push_back(token);
    if (line_.empty()) return;
    WrittenDirective& directive = file_.directives.emplace_back();
    directive.begin = begin;
    directive.words_before = file_.words.size();
    directive.end = lexer_.offset();
    next_line_ +=
        std::count(file_.text.begin() + counted_to_, file_.text.begin() + directive.end, '\n');
    counted_to_ = directive.end;
    directive.next_line = next_line_ + (file_.text[directive.end - 1] == '\n' ? 0 : 1);
    classify(directive);
  }

  std::string_view text_at(size_t index) const {
    return index < line_.size() ? line_[index].text : "";
  }

  void classify(WrittenDirective& directive) {
    const std::string_view name = text_at(0);
    size_t body = 1;
    if (name.starts_with("if") || name.starts_with("elif") || name == "else") {
      directive.kind = name.starts_with("if") ? Kind::opens : Kind::continues;
      if (name.ends_with("def")) directive.tested.push_back(vocabulary_.id_of(text_at(body++)));
    } else if (name == "endif") {
      directive.kind = Kind::closes;
    } else if (name == "define" || name == "undef") {
      directive.kind = Kind::changes_macro;
      directive.macro = vocabulary_.id_of(text_at(body++));
      if (text_at(2) == "(" && text_at(1).end() == text_at(2).begin()) body = hide_parameters();
    } else if (name.starts_with("include")) {
      directive.kind = Kind::includes;
    } else if (name == "pragma") {
      classify_pragma(directive);
    } else {
      file_.is_unusual |= !is_one_of(name, {"error", "warning"});
      return;
    }
    read_words(directive, body);
  }

  void classify_pragma(WrittenDirective& directive) {
    if (text_at(1) == "once") directive.kind = Kind::once;
    if (text_at(1) == "GCC" && text_at(2) == "system_header") directive.kind = Kind::system_header;
    if (!is_one_of(text_at(1), {"push_macro", "pop_macro"}) || text_at(3).size() < 2) return;
    directive.kind = Kind::changes_macro;
    directive.macro = vocabulary_.id_of(text_at(3).substr(1, text_at(3).size() - 2));
    file_.has_macro_stack = true;
    line_.resize(1);
  }

  // Returns where the macro's body starts.
  size_t hide_parameters() {
    const auto close = std::ranges::find(line_, ")", &CppToken::text);
    for (auto token = close; token != line_.end(); ++token)
      if (token->kind == TokenKind::word &&
          std::ranges::count(line_.begin() + 3, close, token->text, &CppToken::text) > 0)
        token->kind = TokenKind::mark;
    return close - line_.begin();
  }

  // Only where no other operator binds more tightly.
  std::optional<uint32_t> number_compared_with(size_t word) const {
    const bool starts_operand = word == 1 || is_one_of(text_at(word - 1), {"(", "&", "|"});
    if (line_[word].kind != TokenKind::word || !starts_operand ||
        !is_one_of(text_at(word + 1), {"<", ">", "=", "!"}))
      return std::nullopt;
    const size_t number = word + (text_at(word + 2) == "=" ? 3 : 2);
    const bool is_decimal = !text_at(number).starts_with('0');
    return is_decimal && is_one_of(text_at(number + 1), {"", ")", "&", "|"})
               ? whole_number(text_at(number))
               : std::nullopt;
  }

  void read_words(WrittenDirective& directive, size_t from) {
    const bool is_condition = directive.kind == Kind::opens || directive.kind == Kind::continues;
    for (size_t i = from; i < line_.size(); ++i) {
      const CppToken& token = line_[i];
      const bool is_tested =
          is_condition &&
          (text_at(i - 1) == "defined" || (text_at(i - 1) == "(" && text_at(i - 2) == "defined"));
      if (const auto number = is_condition ? number_compared_with(i) : std::nullopt)
        directive.compared.emplace_back(vocabulary_.id_of(token.text), *number);
      else if (token.kind == TokenKind::word)
        (is_tested ? directive.tested : directive.words).push_back(vocabulary_.id_of(token.text));
      // `, ## __VA_ARGS__` makes no word.
      if (token.text == "##" && text_at(i - 1) != ",") directive.words.push_back(vocabulary_.paste);
      if (is_pragma_on_macro_stack(token))
        directive.words.push_back(vocabulary_.id_of("pop_macro"));
      if (token.text.starts_with('"')) directive.words.push_back(vocabulary_.string);
      if (token.text == "%" && text_at(i + 1).starts_with(':')) throw CannotDerive("a digraph");
    }
  }

  CppLexer lexer_;
  Vocabulary& vocabulary_;
  WrittenFile file_;
  std::vector<CppToken> line_;
  size_t counted_to_ = 0;
  uint32_t next_line_ = 1;
};

}  // namespace

WrittenFile scan_file(std::string_view text, Vocabulary& vocabulary) {
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  refuse_hidden_words(text);
  return FileScanner(text, vocabulary).run();
}

}  // namespace cubinet::compile
