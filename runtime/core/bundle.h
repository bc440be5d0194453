// Reads a bundle in place. docs/bundle-format.md specifies the bytes.
//
// A bundle is a head (header and manifest) and a payload (images end to end).
// They can lie apart, so that an embedded payload sits where cuobjdump looks and
// the head in a note that strip keeps. Each image has its own checksum, so that
// opening a bundle touches only the head and loading touches only one image.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/manifest.h"

namespace cubinet {

namespace bundle_format {

inline constexpr std::string_view magic = "\211CUBINET";
inline constexpr uint32_t version = 1;
inline constexpr size_t alignment = 8;

// Offsets in the header.
inline constexpr size_t checksum_at = 8;        // u64, over the head from `version_at` on
inline constexpr size_t version_at = 16;        // u32
inline constexpr size_t manifest_size_at = 24;  // u64
inline constexpr size_t payload_size_at = 32;   // u64
inline constexpr size_t text_size_at = 40;      // u64; zero unless the manifest is compressed
inline constexpr size_t header_size = 64;

// In compact storage, so that no manifest can ask for unbounded time or memory.
inline constexpr uint64_t largest_fatbin = 1'000'000'000;
inline constexpr size_t most_bases = 7;

// cuobjdump reads the first, and would stop at a compact payload there.
inline constexpr std::string_view standard_section = ".nv_fatbin";
inline constexpr std::string_view compact_section = ".cubinet.compact";

// An embedded head is the end of an ELF note's descriptor. Before it comes an
// i64: the payload's address less the descriptor's.
inline constexpr std::string_view note_section = ".note.cubinet";
inline constexpr std::string_view note_owner = "cubinet";
inline constexpr uint32_t note_type = 1;
inline constexpr size_t note_head_at = 8;

}  // namespace bundle_format

// what() is a clause about the bundle: "it is cut short: ...".
class BundleError : public std::runtime_error {
 public:
  enum class Kind { not_a_bundle, newer_format, shard, damaged };

  BundleError(Kind kind, const std::string& what) : std::runtime_error(what), kind_(kind) {}
  Kind kind() const { return kind_; }
  std::string_view remedy() const;

 private:
  Kind kind_;
};

struct BundleHead {
  std::string_view bytes;  // header and manifest
  std::string manifest_json;
  Manifest manifest;
  uint64_t payload_size = 0;
};

// A shard looks like a bundle that lacks images, so only `cubinet merge` accepts one.
enum class Shards { refuse, accept };

// Reads the head at the start of `bytes`. Throws BundleError, as does all below.
BundleHead read_bundle_head(std::string_view bytes, Shards shards = Shards::refuse);

// The bytes must outlive the view.
class BundleView {
 public:
  explicit BundleView(std::string_view file, Shards shards = Shards::refuse);
  BundleView(std::string_view head, std::string_view payload);
  BundleView(const BundleView&) = delete;
  BundleView(BundleView&&) = default;

  const BundleHead& head() const { return head_; }
  const Manifest& manifest() const { return head_.manifest; }
  std::string_view payload() const { return payload_; }
  const std::vector<const Image*>& images() const { return images_; }

  // A fatbin or, in compact storage, a frame. Checks its checksum on every call.
  std::string_view stored(const Image& image) const;
  // Null if the image expands alone. Following bases always ends.
  const Image* base_of(const Image& image) const;

 private:
  void set_payload(std::string_view payload);

  BundleHead head_;
  std::vector<const Image*> images_;
  std::string_view payload_;
};

}  // namespace cubinet
