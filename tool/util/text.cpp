#include "util/text.h"

#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

namespace cubinet::inline util {
namespace {

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

bool is_harmless(uint32_t point) {
  const bool control = (point < 0x20 && point != '\t') || (point >= 0x7f && point < 0xa0);
  const bool layout = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return !control && !layout;
}

// The length of the harmless UTF-8 character that starts the text, or zero.
size_t harmless_length(std::string_view text) {
  rapidjson::MemoryStream input(text.data(), text.size());
  unsigned point = 0;
  return rapidjson::UTF8<>::Decode(input, &point) && is_harmless(point) ? input.Tell() : 0;
}

// Insertions, deletions, substitutions and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(
          {previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return lower;
}

std::string uppercase(std::string_view text) {
  std::string upper(text);
  for (char& c : upper)
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  return upper;
}

bool search(std::string_view text, std::string_view needle) {
  return memmem(text.data(), text.size(), needle.data(), needle.size()) != nullptr;
}

void for_each_match(std::string_view text, size_t from, size_t to, std::string_view needle,
                    const std::function<void(size_t)>& visit) {
  const size_t end = std::min(text.size(), to + needle.size() - 1);
  for (size_t at = from; at < end; ++at) {
    const void* found = memmem(&text[at], end - at, needle.data(), needle.size());
    if (!found) return;
    at = static_cast<const char*>(found) - text.data();
    visit(at);
  }
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, at), text.size());
    if (end > at) pieces.push_back(text.substr(at, end - at));
    at = end + 1;
  }
  return pieces;
}

std::vector<std::string_view> lines(std::string_view text) {
  std::vector<std::string_view> all;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find('\n', at), text.size());
    all.push_back(text.substr(at, end - at));
    if (all.back().ends_with('\r')) all.back().remove_suffix(1);
    at = end + 1;
  }
  return all;
}

std::string_view text_after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + marker.size());
  return trim(text.substr(0, text.find('\n')));
}

std::optional<int> number_at_start(std::string_view text) {
  int number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc() && number >= 0 ? std::optional(number) : std::nullopt;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  result.append(text);
  return result;
}

std::string list_in_words(const std::vector<std::string>& items, size_t limit) {
  if (items.size() < 2) return join(items, "");
  const bool all = items.size() <= limit;
  const auto leading = static_cast<ptrdiff_t>(all ? items.size() - 1 : limit);
  return join({items.begin(), items.begin() + leading}, ", ") + " and " +
         (all ? items.back() : fmt::format("{} more", items.size() - limit));
}

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto scaled = static_cast<double>(bytes);
  for (const char* unit : {"kB", "MB", "GB"}) {
    scaled /= 1000;
    if (scaled < 999.95) return fmt::format("{:.1f} {}", scaled, unit);
  }
  return fmt::format("{:.1f} TB", scaled / 1000);
}

std::optional<uint64_t> parse_size(std::string_view text, uint64_t bare_unit, int kilo) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  double size = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size);
  if (error != std::errc() || end != digits.end()) return std::nullopt;

  const std::string unit = lowercase(trim(replace_all(text.substr(digits.size()), "\u00a0", " ")));
  const size_t prefix = std::string_view("kmgt").find(unit[0]);
  // In `49.152 B` the point separates thousands, and `570.86` is a driver's version.
  const bool is_whole = size == 0 || !contains(digits, ".");
  if (prefix != std::string_view::npos && is_one_of(unit.substr(1), {"", "b", "i", "ib"}))
    size *= std::pow(contains(unit, "i") ? 1024 : kilo, prefix + 1);
  else if (is_whole && unit.empty() && (bare_unit != 0 || size == 0))
    size *= static_cast<double>(bare_unit);
  else if (!is_whole || !is_one_of(unit, {"b", "bytes"}))
    return std::nullopt;
  return size < 1e18 ? std::optional(static_cast<uint64_t>(size)) : std::nullopt;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = harmless_length(text);
    if (length == 0)
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    else
      safe += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

size_t display_width(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

std::vector<std::string> suggestions(std::string_view typed,
                                     const std::vector<std::string>& candidates) {
  constexpr size_t most = 4;
  const std::string wanted = lowercase(typed);
  const size_t tolerance = std::max<size_t>(1, wanted.size() / 3);
  std::vector<std::pair<size_t, std::string>> near;
  for (const std::string& candidate : candidates) {
    const std::string lower = lowercase(candidate);
    if (wanted.size() > lower.size() + tolerance) continue;  // spares a long text the comparison
    const size_t distance = edit_distance(wanted, lower);
    if (distance <= tolerance || (wanted.size() >= 3 && contains(lower, wanted)))
      near.emplace_back(distance, candidate);
  }
  std::ranges::sort(near);
  near.erase(std::ranges::unique(near).begin(), near.end());
  std::vector<std::string> best;
  for (size_t i = 0; i < std::min(most, near.size()); ++i) best.push_back(near[i].second);
  return best;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_in(std::string_view list, std::string_view word) {
  return !word.empty() && !contains(word, " ") && contains(list, ' ' + std::string(word) + ' ');
}

std::optional<uint32_t> whole_number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace cubinet::inline util
