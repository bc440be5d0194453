// What code is compiled for, and the two-part versions of toolkits, drivers and PTX.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace cubinet {

enum class ImageKind { cubin, ptx, lto, tile };

// Whether it is the driver that turns such an image into machine code.
constexpr bool needs_jit(ImageKind kind) {
  return kind == ImageKind::ptx || kind == ImageKind::tile;
}

// Ordered from the widest reach to the narrowest.
enum class Suffix { none, family, arch };

struct Target {
  ImageKind kind = ImageKind::cubin;
  int sm = 0;  // compute capability times ten: 86 is 8.6
  Suffix suffix = Suffix::none;

  Target as(ImageKind other) const { return {other, sm, suffix}; }
  auto operator<=>(const Target&) const = default;
};

// Reads nvcc's spelling only: `sm_90a`, `compute_100f`, `lto_80`.
std::optional<Target> parse_target(std::string_view text);
// The same, and `tile_90` for Tile IR, which nvcc has no name for.
std::string to_string(const Target& target);
// The target without its prefix: `90a`.
std::string architecture_name(const Target& target);
std::string_view to_string(ImageKind kind);

// A default-constructed version means "not known".
struct Version {
  int major = 0;
  int minor = 0;

  bool known() const { return major != 0; }
  auto operator<=>(const Version&) const = default;
};

// Reads `12.4`, ignoring further parts such as the `.131` of `12.4.131`.
std::optional<Version> parse_version(std::string_view text);
std::string to_string(Version version);

// `8.6` for 86.
std::string capability_name(int sm);

}  // namespace cubinet
