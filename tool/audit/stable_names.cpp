#include "audit/stable_names.h"

#include <algorithm>
#include <charconv>

#include "formats/demangle.h"
#include "support/text.h"

namespace cubinet {
namespace {

constexpr std::string_view digits = "0123456789";

bool consists_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

// Takes `12name` from the front, as far as it goes.
std::string_view take_counted(std::string_view& text) {
  size_t length = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), length).ptr;
  text.remove_prefix(end - text.data());
  const std::string_view name = text.substr(0, length);
  text.remove_prefix(name.size());
  return name;
}

// The part of a namespace's name that stays, if the rest of it can change.
std::string_view stable_start(std::string_view name) {
  for (const std::string_view start : {"_GLOBAL__N", "_INTERNAL", "CUB_", "THRUST_", "_V_"})
    if (name.starts_with(start) && name.find_first_of(digits) != std::string_view::npos)
      return start;
  return {};
}

}  // namespace

std::string stable_file_name(const FoundFile& file) {
  const std::string name = file.base_name();
  std::vector<std::string> kept;
  for (std::string_view part : split(name, ".")) {
    if (kept.empty()) {
      for (size_t dash = 0; (dash = part.rfind('-')) != std::string_view::npos;) {
        const std::string_view tail = part.substr(dash + 1);
        if (!consists_of(tail, digits) &&
            (tail.size() != 8 || !consists_of(tail, "0123456789abcdef")))
          break;
        part = part.substr(0, dash);
      }
    } else if (consists_of(part, digits) || part.starts_with("cpython-") || part == "abi3") {
      continue;
    }
    kept.emplace_back(part);
  }
  return join(kept, ".");
}

std::string stable_symbol(std::string_view symbol) {
  symbol = without_static_prefix(symbol);
  if (!symbol.starts_with("_Z")) return std::string(symbol);

  std::string stable;
  for (size_t at = 0; (at = symbol.find_first_of(digits)) != std::string_view::npos;) {
    stable += symbol.substr(0, at);
    symbol.remove_prefix(at);
    std::string_view after = symbol;
    if (const std::string_view start = stable_start(take_counted(after)); !start.empty()) {
      stable += start;
      symbol = after;
    } else {
      // The digits may be a number and not a length, so what follows is still searched.
      const std::string_view number = symbol.substr(0, symbol.find_first_not_of(digits));
      stable += number;
      symbol.remove_prefix(number.size());
    }
  }
  return stable += symbol;
}

}  // namespace cubinet
