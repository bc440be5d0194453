// Small operations on text that the standard library lacks, and fmt for our own types.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubinet::inline util {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
// An ASCII letter, a digit or one of the marks.
inline bool is_alphanumeric(char c, std::string_view marks = {}) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) ||
         marks.find(c) != std::string_view::npos;
}
inline bool is_word_character(char c) { return is_alphanumeric(c, "_"); }

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::string uppercase(std::string_view text);
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);
// `list` has a space on each side of each of its words.
bool is_in(std::string_view list, std::string_view word);
// Much quicker than `contains` on megabytes of text.
bool search(std::string_view text, std::string_view needle);
// Visits each place in `[from, to)` where the needle starts, as quickly.
void for_each_match(std::string_view text, size_t from, size_t to, std::string_view needle,
                    const std::function<void(size_t)>& visit);
// Splits at any of the separators and drops empty pieces.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// Keeps blank lines, and drops each line's LF or CRLF.
std::vector<std::string_view> lines(std::string_view text);
// The rest of the line on which `marker` first appears, trimmed; or nothing.
std::string_view text_after(std::string_view text, std::string_view marker);
// The decimal number that the text starts with.
std::optional<int> number_at_start(std::string_view text);
// Nothing unless the text is all digits, and fits.
std::optional<uint32_t> whole_number(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// `a, b and c`; beyond `limit` items, `a, b and 5 more`.
std::string list_in_words(const std::vector<std::string>& items, size_t limit = SIZE_MAX);
// `1 pool`, `2 pools`.
std::string count_of(uint64_t count, std::string_view noun);
// `912 B`, `1.4 MB`, in powers of 1000.
std::string format_bytes(uint64_t bytes);
// `96 KiB`, `80GB`, `1.5G` or `512 B`, in bytes. `Ki` is always 1024, and `K` is `kilo`: 1024 for
// memory, as in NVIDIA's `48 KB`, and 1000 for disk space, as ccache and format_bytes() have it.
// A number without a unit counts `bare_unit`s; if there is no such unit, only `0` may stand alone.
std::optional<uint64_t> parse_size(std::string_view text, uint64_t bare_unit = 0, int kilo = 1024);

// Escapes control characters, direction overrides and invalid UTF-8, so that a
// name from a file cannot move the cursor or forge a line.
std::string printable(std::string_view text);
// Columns that printable text takes, counting one per character.
size_t display_width(std::string_view text);

// The few candidates that `typed` is plausibly a slip for, nearest first.
std::vector<std::string> suggestions(std::string_view typed,
                                     const std::vector<std::string>& candidates);

}  // namespace cubinet::inline util

// `{}` takes whatever has a to_string(), such as a target or a version, and a path as it is.
template <typename Value>
  requires std::same_as<Value, std::filesystem::path> ||
           ((std::is_enum_v<Value> || std::is_aggregate_v<Value>) &&
            requires(Value value) { to_string(value); })
struct fmt::formatter<Value> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const Value& value, format_context& context) const {
    if constexpr (std::same_as<Value, std::filesystem::path>)
      return fmt::format_to(context.out(), "{}", value.native());
    else
      return fmt::format_to(context.out(), "{}", to_string(value));
  }
};
