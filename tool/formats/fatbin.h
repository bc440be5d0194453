// Reads NVIDIA's fatbin container in place.
//
// The layout is undocumented, so whatever is not recognised is marked and passed
// on, never dropped. Entry headers give the target, PTX version and compression
// without any expansion. Everything here throws FormatError.
//
// `nvcc --concat` compresses several images as one payload, and lists their headers in that
// entry's own. Each of them is read as an entry like any other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/compat.h"
#include "formats/bytes.h"

namespace cubinet::formats {

// The magic number, version and header size with which every container starts.
inline constexpr std::string_view fatbin_signature{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};
inline constexpr uint64_t fatbin_header_size = 16;
// The most that one entry may expand to.
inline constexpr uint64_t max_image_size = 1'000'000'000;

struct FatbinEntry {
  uint16_t kind_number = 0;
  bool known_kind = false;  // if not, only the sm of `traits` means anything
  // A cubin's toolkit is not in the header: Cubin has it. Unknown flags show as unknown
  // compression.
  ImageTraits traits;
  int cubin_abi = 0;  // 7 or 8 today
  bool debug = false;
  bool yields = false;          // to an otherwise equal entry, when the driver chooses
  std::string_view identifier;  // usually the source file
  std::string_view options;     // of PTX: what the driver is to pass to ptxas
  Bytes bytes;                  // header and payload
  Bytes stored;                 // the image, compressed or not
  uint64_t expanded_size = 0;

  // For one of several images that are compressed together. `bytes` and `stored` are then of all.
  struct Part {
    uint64_t offset = 0;      // in what `stored` expands to
    uint64_t whole_size = 0;  // of that
    uint64_t share = 0;       // of `bytes`, in proportion to the image's size
  };
  std::optional<Part> part;

  uint64_t stored_size() const { return part ? part->share : bytes.size(); }
  uint64_t payload_size() const { return part ? part->whole_size : expanded_size; }
};

struct Fatbin {
  Bytes bytes;  // header and entries
  std::vector<FatbinEntry> entries;
};

// By the magic number alone, so that a newer container version is noticed too.
bool is_fatbin(Bytes bytes);

// The container at the start of `bytes`.
Fatbin read_fatbin(Bytes bytes);
// Containers end to end, with zeros between them, as in `.nv_fatbin`.
std::vector<Fatbin> read_fatbins(Bytes bytes);

// The cubin, the Tile IR, or the PTX without its final NULs. An image that is not compressed is
// returned in place; otherwise the result views `buffer`, which may be reused.
Bytes expand(const FatbinEntry& entry, std::string& buffer);
std::string expand(const FatbinEntry& entry);
// The two steps of expand(), so that images that are stored together can share the first.
Bytes expand_payload(const FatbinEntry& entry, std::string& buffer);
Bytes image_in_payload(const FatbinEntry& entry, Bytes payload);

// A container with the entry's header and this image, uncompressed, as `nvcc --no-compress` writes
// it. For PTX, the header takes the text's version. Not for a part.
std::string plain_fatbin(const FatbinEntry& entry, std::string_view image);
// A container with a header made for this image, as `fatbinary --compress=false` writes it.
std::string wrap_cubin(Bytes cubin);
std::string wrap_ptx(std::string_view ptx);
// A fatbin with that entry alone, as it is.
std::string fatbin_of(const FatbinEntry& entry);
// What comes before a container's entries.
std::string fatbin_header(uint64_t size_of_entries);
// The entry's bytes, with its image compressed by zstd. Nothing if that would not be smaller, or if
// it is not an ordinary cubin or PTX.
std::optional<std::string> recompressed(const FatbinEntry& entry);

}  // namespace cubinet::formats
