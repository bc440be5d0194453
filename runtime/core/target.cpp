#include "core/target.h"

#include <array>
#include <charconv>

namespace cubinet {
namespace {

// Indexed by ImageKind and by Suffix.
constexpr std::array<std::string_view, 4> prefixes{"sm_", "compute_", "lto_", "tile_"};
constexpr std::array<std::string_view, 4> kind_names{"cubin", "ptx", "lto", "tileir"};
constexpr std::array<std::string_view, 3> suffixes{"", "f", "a"};

std::optional<int> take_number(std::string_view& text) {
  unsigned short value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::optional<Target> parse_target(std::string_view text) {
  for (const auto kind : {ImageKind::cubin, ImageKind::ptx, ImageKind::lto}) {
    if (!take(text, prefixes[static_cast<size_t>(kind)])) continue;
    if (text.starts_with('0')) break;
    const auto sm = take_number(text);
    if (!sm || *sm < 10 || *sm > 999) break;
    for (const auto suffix : {Suffix::none, Suffix::family, Suffix::arch})
      if (text == suffixes[static_cast<size_t>(suffix)]) return Target{kind, *sm, suffix};
    break;
  }
  return std::nullopt;
}

std::string to_string(const Target& target) {
  return std::string(prefixes[static_cast<size_t>(target.kind)]) + architecture_name(target);
}

std::string architecture_name(const Target& target) {
  return std::to_string(target.sm).append(suffixes[static_cast<size_t>(target.suffix)]);
}

std::string_view to_string(ImageKind kind) { return kind_names[static_cast<size_t>(kind)]; }

std::optional<Version> parse_version(std::string_view text) {
  const auto major = take_number(text);
  if (!major || !take(text, ".")) return std::nullopt;
  const auto minor = take_number(text);
  if (!minor || !(text.empty() || text.starts_with('.'))) return std::nullopt;
  return Version{*major, *minor};
}

std::string to_string(Version version) {
  return std::to_string(version.major) + '.' + std::to_string(version.minor);
}

std::string capability_name(int sm) { return to_string(Version{sm / 10, sm % 10}); }

}  // namespace cubinet
