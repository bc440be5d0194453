#include "compile/slice/tokens.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "util/cpp_tokens.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr size_t lookahead = 4;
constexpr size_t first_table_size = 1 << 15;

// Each is read as the first mark of the operator that it spells.
constexpr std::array<std::string_view, 11> alternative_tokens{
    "and", "bitand", "and_eq", "or", "bitor", "or_eq", "xor", "xor_eq", "not", "not_eq", "compl"};
constexpr std::string_view alternative_marks = "&&&|||^^!!~";

// Where the name is, or the free slot where it belongs.
size_t slot_of(const TokenizedSource& source, std::string_view name) {
  const size_t mask = source.table.size() - 1;
  size_t slot = XXH3_64bits(name.data(), name.size()) & mask;
  while (source.table[slot] != word::end && source.names[source.table[slot]] != name)
    slot = (slot + 1) & mask;
  return slot;
}

std::string_view suffix_of_number(std::string_view number) {
  const char* digits = number.starts_with("0x") ? "0123456789abcdefABCDEF." : "0123456789.";
  return number.substr(std::min(number.find('_'), number.find_last_of(digits) + 1));
}

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text), lexer_(text) {
    if (text.size() > UINT32_MAX / 2) throw CannotSlice("too large");
    source_.text = text;
    source_.tokens.reserve(text.size() / 4);
    source_.origins.emplace_back();
    source_.names.resize(word::attribute);
    source_.table.resize(first_table_size);
#define CUBINET_INTERN(name, spelling) intern(spelling);
    CUBINET_WORDS(CUBINET_INTERN)
#undef CUBINET_INTERN
    first_alternative_ = static_cast<Symbol>(source_.names.size());
    for (const std::string_view name : alternative_tokens) intern(name);
  }

  TokenizedSource run() {
    for (CppToken token = lexer_.next(); token.kind != TokenKind::end; token = lexer_.next()) {
      const size_t start = token.text.data() - text_.data();
      if (const Symbol symbol = symbol_of(token); symbol != word::end)
        source_.tokens.push_back(
            {static_cast<uint32_t>(start), static_cast<uint32_t>(lexer_.offset() - start), symbol});
    }
    source_.tokens.resize(source_.tokens.size() + lookahead, {static_cast<uint32_t>(text_.size())});
    return std::move(source_);
  }

 private:
  Symbol intern(std::string_view name) {
    const size_t slot = slot_of(source_, name);
    if (source_.table[slot] != word::end) return source_.table[slot];
    const auto symbol = source_.table[slot] = static_cast<Symbol>(source_.names.size());
    source_.names.push_back(name);
    if (source_.names.size() * 2 > source_.table.size()) {
      source_.table.assign(source_.table.size() * 4, word::end);
      for (Symbol known = word::attribute; known <= symbol; ++known)
        source_.table[slot_of(source_, source_.names[known])] = known;
    }
    return symbol;
  }

  // word::end if there is no token to keep.
  Symbol symbol_of(const CppToken& token) {
    if (token.kind == TokenKind::word) return symbol_of_word(token.text);
    if (token.kind == TokenKind::mark) return symbol_of_mark(token.text);
    if (token.kind == TokenKind::newline) return word::end;
    if (token.kind == TokenKind::number) return suffix_symbol(suffix_of_number(token.text));
    if (token.kind == TokenKind::literal)
      return suffix_symbol(is_identifier_character(lexer_.peek()) ? lexer_.next().text : "");
    // With -C comments remain.
    throw CannotSlice(token.text[0] == '/' ? "unusual characters" : "an unclosed literal");
  }

  Symbol symbol_of_mark(std::string_view mark) {
    const char c = mark[0];
    if (c == '#') return read_directive(lexer_.offset() - mark.size());
    if (mark.size() == 2) return c == ':' ? word::scope : word::arrow;
    // A digraph would hide a bracket.
    const bool is_digraph =
        c == '<' && (lexer_.peek() == '%' || (lexer_.peek() == ':' && lexer_.peek(1) != ':'));
    if (c < ' ' || c == '\\' || is_digraph) throw CannotSlice("unusual characters");
    return static_cast<Symbol>(c);
  }

  Symbol symbol_of_word(std::string_view name) {
    const Symbol symbol = intern(name);
    const bool is_alternative =
        symbol >= first_alternative_ && symbol - first_alternative_ < alternative_marks.size();
    return is_alternative ? static_cast<Symbol>(alternative_marks[symbol - first_alternative_])
                          : symbol;
  }

  Symbol suffix_symbol(std::string_view suffix) {
    if (suffix.empty()) return word::literal;
    return intern(*source_.suffixes.insert("\"\"" + std::string(suffix)).first);
  }

  Symbol read_directive(size_t start) {
    const size_t end = std::min(text_.find('\n', start), text_.size());
    lexer_ = CppLexer(text_, end);
    const auto marker = read_line_marker(text_.substr(start, end - start));
    if (!marker) return word::directive;
    source_.origins.push_back({static_cast<uint32_t>(start), static_cast<uint32_t>(end + 1),
                               static_cast<uint32_t>(marker->line), marker->quoted_file,
                               marker->is_system});
    return word::end;
  }

  std::string_view text_;
  CppLexer lexer_;
  Symbol first_alternative_ = 0;
  TokenizedSource source_;
};

}  // namespace

size_t TokenizedSource::count(Span span, Symbol symbol) const {
  return std::ranges::count(tokens.begin() + span.begin, tokens.begin() + span.end, symbol,
                            &Token::symbol);
}

const Origin& TokenizedSource::origin_of(size_t token) const {
  return *std::prev(std::ranges::upper_bound(origins, tokens[token].offset, {}, &Origin::offset));
}

std::string TokenizedSource::place_of(size_t token) const {
  const Origin& origin = origin_of(token);
  const std::string_view before = text.substr(origin.end, tokens[token].offset - origin.end);
  return fmt::format("{}:{}", LineMarker{.quoted_file = origin.quoted_file}.file(),
                     origin.line + std::ranges::count(before, '\n'));
}

Symbol TokenizedSource::find(std::string_view name) const { return table[slot_of(*this, name)]; }

bool pragma_starts_with(const TokenizedSource& source, size_t token,
                        std::initializer_list<std::string_view> prefixes) {
  constexpr std::string_view pragma = "#pragma ";
  if (source[token] != word::directive) return false;
  const std::string_view line = source.spelling(token);
  return line.starts_with(pragma) && std::ranges::any_of(prefixes, [&](auto prefix) {
           return line.substr(pragma.size()).starts_with(prefix);
         });
}

bool is_stateful_pragma(const TokenizedSource& source, size_t token) {
  return pragma_starts_with(
      source, token,
      {"GCC diagnostic", "GCC visibility", "GCC push_options", "GCC pop_options", "GCC optimize",
       "GCC target", "clang diagnostic", "clang attribute", "nv_diag", "diag_", "pack", "STDC",
       "warning", "ms_struct", "scalar_storage_order"});
}

TokenizedSource tokenize(std::string_view text) { return Tokenizer(text).run(); }

}  // namespace cubinet::compile
