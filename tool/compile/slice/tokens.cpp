#include "compile/slice/tokens.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "util/cpp_tokens.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr size_t lookahead = 4;
constexpr size_t first_table_size = 1 << 15;

constexpr std::array<bool, 256> name_characters = [] {
  std::array<bool, 256> table{};
  for (size_t c = 0; c < table.size(); ++c)
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
               c == '_' || c == '$' || c == '\\' || c >= 0x80;
  return table;
}();

bool is_name_character(char c) { return name_characters[static_cast<unsigned char>(c)]; }

// Each is read as the first mark of the operator that it spells.
constexpr std::array<std::string_view, 11> alternative_tokens{
    "and", "bitand", "and_eq", "or", "bitor", "or_eq", "xor", "xor_eq", "not", "not_eq", "compl"};
constexpr std::string_view alternative_marks = "&&&|||^^!!~";

uint64_t hash_name(std::string_view name) {
  uint64_t hash = name.size();
  for (const char c : name) hash = hash * 31 + static_cast<unsigned char>(c);
  return hash * 0x9e3779b97f4a7c15 >> 32;
}

// Where the name is, or the free place where it belongs.
size_t place_of(const TokenizedSource& source, std::string_view name) {
  const size_t mask = source.table.size() - 1;
  size_t place = hash_name(name) & mask;
  while (source.table[place] != word::end && source.names[source.table[place]] != name)
    place = (place + 1) & mask;
  return place;
}

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text) {
    if (text.size() > UINT32_MAX / 2) throw CannotPrune("too large");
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
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == ' ' || (c >= '\t' && c <= '\r')) {
        ++at_;
        continue;
      }
      const size_t start = at_;
      if (const Symbol symbol = scan(c); symbol != word::end)
        source_.tokens.push_back(
            {static_cast<uint32_t>(start), static_cast<uint32_t>(at_ - start), symbol});
    }
    source_.tokens.resize(source_.tokens.size() + lookahead, {static_cast<uint32_t>(text_.size())});
    return std::move(source_);
  }

 private:
  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  Symbol intern(std::string_view name) {
    const size_t place = place_of(source_, name);
    if (source_.table[place] != word::end) return source_.table[place];
    const auto symbol = source_.table[place] = static_cast<Symbol>(source_.names.size());
    source_.names.push_back(name);
    if (source_.names.size() * 2 > source_.table.size()) {
      source_.table.assign(source_.table.size() * 4, word::end);
      for (Symbol known = word::attribute; known <= symbol; ++known)
        source_.table[place_of(source_, source_.names[known])] = known;
    }
    return symbol;
  }

  Symbol scan(char c) {
    if (is_digit(c) || (c == '.' && is_digit(peek(1)))) return scan_number();
    if (is_name_character(c)) return scan_word();
    if (c == '"' || c == '\'') return scan_quoted(c);
    if (c == '#') return scan_directive();
    const char next = peek(1);
    // With -C comments remain, and digraphs would hide brackets.
    if (c < ' ' || (c == '/' && (next == '/' || next == '*')) || (c == '<' && next == '%') ||
        (c == '<' && next == ':' && peek(2) != ':'))
      throw CannotPrune("unusual characters");
    const bool is_pair = (c == ':' && next == ':') || (c == '-' && next == '>');
    at_ += is_pair ? 2 : 1;
    if (is_pair) return c == ':' ? word::scope : word::arrow;
    return static_cast<Symbol>(c);
  }

  std::string_view take_name() {
    const size_t start = at_;
    while (at_ < text_.size() && is_name_character(text_[at_])) ++at_;
    return text_.substr(start, at_ - start);
  }

  Symbol symbol_of_word(std::string_view name) {
    const Symbol symbol = intern(name);
    const bool is_alternative =
        symbol >= first_alternative_ && symbol - first_alternative_ < alternative_marks.size();
    return is_alternative ? static_cast<Symbol>(alternative_marks[symbol - first_alternative_])
                          : symbol;
  }

  Symbol scan_word() {
    const std::string_view name = take_name();
    if (peek() != '"' && peek() != '\'') return symbol_of_word(name);
    if (is_one_of(name, {"u8", "u", "U", "L"})) return scan_quoted(peek());
    const size_t end = peek() == '"' ? end_of_raw_string(text_, at_) : at_;
    if (end == at_) return symbol_of_word(name);
    if (end == std::string_view::npos) throw CannotPrune("an unclosed literal");
    at_ = end;
    return suffix_symbol(take_name());
  }

  Symbol scan_number() {
    const size_t start = at_;
    for (char previous = 0, c = peek();; previous = c, ++at_, c = peek()) {
      const bool is_sign = (c == '+' || c == '-') && std::strchr("eEpP", previous) != nullptr;
      if (!is_name_character(c) && c != '.' && !is_sign &&
          (c != '\'' || !is_name_character(peek(1))))
        break;
    }
    const std::string_view number = text_.substr(start, at_ - start);
    const size_t digits = std::min(
        number.find('_'),
        number.find_last_of(number.starts_with("0x") ? "0123456789abcdefABCDEF." : "0123456789.") +
            1);
    return suffix_symbol(number.substr(digits));
  }

  Symbol scan_quoted(char quote) {
    for (++at_; peek() != quote; at_ += peek() == '\\' ? 2 : 1)
      if (at_ >= text_.size() || peek() == '\n') throw CannotPrune("an unclosed literal");
    ++at_;
    return suffix_symbol(take_name());
  }

  Symbol suffix_symbol(std::string_view suffix) {
    if (suffix.empty()) return word::literal;
    return intern(*source_.suffixes.insert("\"\"" + std::string(suffix)).first);
  }

  Symbol scan_directive() {
    const size_t start = at_;
    at_ = std::min(text_.find('\n', at_), text_.size());
    const auto marker = read_line_marker(text_.substr(start, at_ - start));
    if (!marker) return word::directive;
    source_.origins.push_back({static_cast<uint32_t>(start), static_cast<uint32_t>(at_ + 1),
                               static_cast<uint32_t>(marker->line), marker->quoted_file,
                               marker->is_system});
    return word::end;
  }

  std::string_view text_;
  size_t at_ = 0;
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

Symbol TokenizedSource::find(std::string_view name) const { return table[place_of(*this, name)]; }

TokenizedSource tokenize(std::string_view text) { return Tokenizer(text).run(); }

}  // namespace cubinet::compile
