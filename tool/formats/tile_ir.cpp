// A file is a header and sections, of which two matter here. With one kernel, in version 13.3:
//
//   7f "TileIR" 00  0d 03  00 00        magic, version, flags
//   82 10 08 cb                         functions: 16 bytes, after padding to a multiple of 8
//      01  00 03 02 01  03 5c 00 00 ..  one: string 0, type 3, a kernel, location 1, its body
//   81 ..                               strings: a count, their offsets and their bytes
//   00                                  the end
//
// Numbers are LEB128. Attributes may come before a body, and have no length of their own, so
// each must be walked to find the next function.
#include "formats/tile_ir.h"

#include <map>

#include "util/text.h"

namespace cubinet::formats {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view tile_magic = "\x7fTileIR\0"sv;
constexpr uint64_t tile_header_size = 12;
// From here on a kernel always has hints, and a function the attributes of its arguments.
constexpr Version attributes_always_present{13, 5};
constexpr Version newest_tile_layout{13, 5};

enum TileSection : uint8_t { last_section = 0, string_section = 1, function_section = 2 };

class TileCursor {
 public:
  explicit TileCursor(Bytes bytes, uint64_t at = 0) : bytes_(bytes), at_(at) {}

  Bytes take(uint64_t count) {
    const Bytes taken = bytes_.slice(at_, count, "a part of the Tile IR");
    at_ += count;
    return taken;
  }
  uint8_t byte() { return take(1).u8(0); }
  Bytes rest() const { return bytes_.from(at_); }

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t next = byte();
      value |= uint64_t{next & 0x7fU} << shift;
      if ((next & 0x80) == 0) return value;
    }
    throw FormatError("a number in the Tile IR is too long");
  }

  void align(uint64_t alignment) {
    if (alignment == 0) throw FormatError("a section of the Tile IR is aligned to 0");
    take((alignment - at_ % alignment) % alignment);
  }

  void skip_attribute(int depth = 0) {
    enum Tag : uint8_t {
      integer = 1,
      boolean = 3,
      type = 4,
      string = 5,
      array = 6,
      dictionary = 10,
      hints = 11
    };
    constexpr int deepest = 16;
    if (depth > deepest) throw FormatError("attributes in the Tile IR are nested too deeply");
    switch (const uint64_t tag = number()) {
      case integer:
        number();  // its type
        [[fallthrough]];
      case boolean:
      case type:
      case string:
        number();
        break;
      case array:
      case dictionary:
      case hints:
        for (uint64_t count = number(); count != 0; --count) {
          if (tag != array) number();  // its key
          skip_attribute(depth + 1);
        }
        break;
      default:
        throw UnknownFormat(fmt::format(
            "the Tile IR has an attribute of kind {}, which this release does not know", tag));
    }
  }

 private:
  Bytes bytes_;
  uint64_t at_;
};

std::map<uint8_t, Bytes> read_tile_sections(Bytes bytes) {
  constexpr uint8_t is_aligned = 0x80;
  std::map<uint8_t, Bytes> sections;
  TileCursor cursor(bytes, tile_header_size);
  for (uint8_t id = 0; (id = cursor.byte()) != last_section;) {
    const uint64_t size = cursor.number();
    if ((id & is_aligned) != 0) cursor.align(cursor.number());
    sections[id & ~is_aligned] = cursor.take(size);
  }
  return sections;
}

std::string_view tile_string(Bytes section, uint64_t index) {
  TileCursor cursor(section);
  const uint64_t count = cursor.number();
  if (index >= count || count > section.size())
    throw FormatError("a kernel of the Tile IR has no name");
  cursor.align(4);
  const Bytes offsets = cursor.take(4 * count);
  const Bytes text = cursor.rest();
  const uint64_t start = offsets.u32(4 * index);
  const uint64_t end = index + 1 < count ? offsets.u32(4 * (index + 1)) : text.size();
  return text.slice(start, end - start, "a name in the Tile IR").view();
}

std::vector<TileKernel> read_function_table(Bytes functions, Bytes strings, Version version) {
  enum Flag : uint8_t { is_private = 1, is_kernel = 2, has_hints = 4 };
  const bool always = version >= attributes_always_present;
  const int known_flags = is_private | is_kernel | (always ? 0 : has_hints);

  std::vector<TileKernel> kernels;
  uint64_t names_size = 0;
  TileCursor cursor(functions);
  for (uint64_t count = cursor.number(); count != 0; --count) {
    const uint64_t name = cursor.number();
    cursor.number();  // its type
    const uint8_t flags = cursor.byte();
    if ((flags & ~known_flags) != 0)
      throw UnknownFormat("the Tile IR has a kind of function that this release does not know");
    cursor.number();  // its location
    const bool kernel = (flags & is_kernel) != 0;
    if (kernel && (always || (flags & has_hints) != 0)) cursor.skip_attribute();
    if (always) cursor.skip_attribute();
    const Bytes body = cursor.take(cursor.number());
    if (always && body.empty()) cursor.skip_attribute();  // an external one's constant parameters
    if (!kernel) continue;
    kernels.push_back({tile_string(strings, name), body});
    names_size += kernels.back().symbol.size();
    if (names_size > strings.size()) throw FormatError("kernels of the Tile IR share a name");
  }
  if (cursor.rest().view().find_first_not_of('\xcb') != std::string_view::npos)
    throw FormatError("the Tile IR has more than padding after its last function");
  return kernels;
}

}  // namespace

bool TileKernel::only_returns() const { return body.view() == "\x5c\0\0"sv; }

bool is_tile_ir(Bytes bytes) { return bytes.holds(tile_magic); }

ImageTraits read_tile_ir_traits(Bytes bytes) {
  if (!is_tile_ir(bytes)) throw FormatError("an image labelled Tile IR is something else");
  const Bytes header = bytes.slice(0, tile_header_size, "the header of the Tile IR");
  if (header.u16(10) != 0)
    throw UnknownFormat("the Tile IR uses preview features, which no other release may accept");
  return {.target = {ImageKind::tile, oldest_tile_sm}, .toolkit = {header.u8(8), header.u8(9)}};
}

std::vector<TileKernel> read_tile_kernels(Bytes bytes) {
  const Version version = read_tile_ir_traits(bytes).toolkit;
  try {
    auto sections = read_tile_sections(bytes);
    return read_function_table(sections[function_section], sections[string_section], version);
  } catch (const FormatError&) {
    if (version <= newest_tile_layout) throw;
    throw UnknownFormat(
        fmt::format("its Tile IR is version {}, which this release cannot read", version));
  }
}

}  // namespace cubinet::formats
