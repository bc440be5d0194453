// How cicc lays out a module of PTX, and the names that it numbers through the module.
#pragma once

#include <algorithm>

#include "compile/kernels/groups.h"
#include "formats/ptx_outline.h"
#include "util/text.h"

namespace cubinet::compile::ptx_layout {

using Kind = formats::PtxItem::Kind;

inline constexpr std::string_view unnamed = "__unnamed_";
inline constexpr std::string_view literal = "$str";
inline constexpr std::string_view call_number = "// callseq ";
inline constexpr std::string_view numbered_by_function[] = {"$L__BB", "__local_depot"};

inline bool has_body(Kind kind) { return kind == Kind::function || kind == Kind::kernel; }

// PTX lists the header, the declarations, the variables and then the bodies.
inline int section_of(Kind kind) {
  if (kind == Kind::header) return 0;
  if (kind == Kind::declaration) return 1;
  return has_body(kind) ? 3 : 2;
}

// The optimiser may break a variable up into `NAME_$_0`, `NAME_$_1` and so on.
inline constexpr std::string_view field_mark = "_$_";

// Items come in the order of their positions.
struct Position {
  int section = 0;
  size_t round = 0;  // of breaking up
  size_t place = 0;  // a global, or for a foreign item something greater
  std::vector<uint32_t> fields;
  auto operator<=>(const Position&) const = default;
};
// `suffix` is what a field adds to its variable's name.
Position position_of(Kind kind, size_t place, std::string_view suffix,
                     const formats::IrModule& module);

inline std::string foreign_label(Kind kind, std::string_view name) {
  return fmt::format("{} {}", section_of(kind), name);
}

// Gives `change` the rest of each word that starts with `prefix`, and puts its result in the place
// of the word.
template <typename Change>
std::string respell(std::string_view text, std::string_view prefix, Change change) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && is_alphanumeric(text[at], "_$");
  };
  std::string result;
  size_t end = 0;
  for (size_t at = 0; (at = text.find(prefix, at)) != std::string_view::npos; at += prefix.size()) {
    if (at < end || (at > 0 && is_in_word(at - 1))) continue;
    result.append(text.substr(end, at - end));
    end = at + prefix.size();
    while (is_in_word(end)) ++end;
    result += change(text.substr(at + prefix.size(), end - at - prefix.size()));
  }
  return result.append(text.substr(end));
}

// Changes the number that follows the prefix.
template <typename Change>
std::string renumber(std::string_view text, std::string_view prefix, Change change) {
  return respell(text, prefix, [&](std::string_view rest) {
    const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    const auto number = whole_number(rest.substr(0, digits));
    if (!number) throw CannotSplice("an unknown numbering");
    return fmt::format("{}{}{}", prefix, change(*number), rest.substr(digits));
  });
}

// Whether the variable holds that string.
bool initialises_to(std::string_view variable, std::string_view text);

// Blank lines and `// .globl` depend on an item's neighbours. The first of these takes them off,
// and the second puts them back.
std::string_view without_lead(std::string_view text);
std::string lay_out(const std::vector<formats::PtxItem>& items);

}  // namespace cubinet::compile::ptx_layout
