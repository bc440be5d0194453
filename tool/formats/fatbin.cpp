#include "formats/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "core/expansion.h"

#include "formats/cubin.h"
#include "formats/ptx.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

constexpr uint64_t least_entry_header = 48;  // before CUDA 9 there was no expanded size
constexpr uint16_t concatenation_kind = 0x100;
constexpr int first_yielding_sm = 100;

namespace flag {
constexpr uint64_t linux_64 = 0x11;
constexpr uint64_t debug = 0x2;
constexpr uint64_t lz4 = 0x2000;
constexpr uint64_t zstd = 0x8000;
constexpr uint64_t arch = 0x100000;
constexpr uint64_t family = 0x200000;
constexpr uint64_t yields = 0x1000000;  // nvcc sets it on cubins from sm_100 on
// Word size, producer, host system and LTO-IR's mark.
constexpr uint64_t harmless = 0x1 | 0x4 | 0x8 | 0x10 | 0x20 | 0x40 | 0x10000;
constexpr uint64_t known = debug | lz4 | zstd | arch | family | yields | harmless;
}  // namespace flag

std::optional<ImageKind> kind_of(uint16_t number) {
  switch (number) {
    case 1:
      return ImageKind::ptx;
    case 2:
      return ImageKind::cubin;
    case 8:
      return ImageKind::lto;
    case 0x80:
      return ImageKind::tile;
    default:
      return std::nullopt;
  }
}

Suffix suffix_of(uint64_t flags) {
  if ((flags & flag::arch) != 0) return Suffix::arch;
  return (flags & flag::family) != 0 ? Suffix::family : Suffix::none;
}

Compression compression_of(uint64_t flags) {
  switch (flags & (flag::lz4 | flag::zstd | ~flag::known)) {
    case 0:
      return Compression::none;
    case flag::lz4:
      return Compression::lz4;
    case flag::zstd:
      return Compression::zstd;
    default:
      return Compression::unknown;
  }
}

// Refuses a size that the stored bytes cannot give, before any memory is taken for it.
void check_expanded_size(const FatbinEntry& entry) {
  const uint64_t expanded = entry.payload_size();
  if (expanded > max_image_size)
    throw FormatError(fmt::format("an image claims to expand to {} bytes, and the limit is {}",
                                  expanded, max_image_size));
  const std::string_view stored = entry.stored.view();
  const bool is_zstd = entry.traits.compression == Compression::zstd;
  const uint64_t best_ratio = is_zstd ? best_zstd_ratio : 255;
  bool plausible = expanded <= stored.size() * best_ratio && stored.size() <= max_image_size;
  if (plausible && is_zstd) {
    const auto size = ZSTD_getFrameContentSize(stored.data(), stored.size());
    plausible = size == ZSTD_CONTENTSIZE_UNKNOWN || size == expanded;
  }
  if (!plausible) throw FormatError("a compressed image disagrees with its header");
}

bool decompress(Compression compression, std::string_view stored, char* out, size_t size) {
  if (compression == Compression::lz4)
    return LZ4_decompress_safe(stored.data(), out, static_cast<int>(stored.size()),
                               static_cast<int>(size)) == static_cast<int>(size);
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  return ZSTD_decompressDCtx(context.get(), out, size, stored.data(), stored.size()) == size;
}

// What a header says of its image, wherever that is stored.
FatbinEntry read_entry_header(Bytes header) {
  const uint64_t flags = header.u64(40);
  const std::optional<ImageKind> kind = kind_of(header.u16(0));
  const uint32_t sm = header.u32(28);
  if (kind && (sm < 10 || sm > 9999))
    throw FormatError(fmt::format("a fatbin entry is for sm_{}, which cannot be", sm));

  FatbinEntry entry{.kind_number = header.u16(0), .known_kind = kind.has_value()};
  entry.traits.target = {kind.value_or(ImageKind::cubin), static_cast<int>(sm % 10000),
                         suffix_of(flags)};
  entry.traits.compression = compression_of(flags);
  if (kind == ImageKind::ptx) entry.traits.ptx = {header.u16(26), header.u16(24)};
  if (kind == ImageKind::tile) entry.traits.toolkit = {header.u8(27), header.u8(26)};
  if (kind == ImageKind::cubin) entry.cubin_abi = header.u16(24);
  entry.debug = (flags & flag::debug) != 0;
  entry.yields = (flags & flag::yields) != 0;
  if (header.has(header.u32(32), header.u32(36)))
    entry.identifier = header.slice(header.u32(32), header.u32(36)).text();
  if (const uint32_t at = header.u32(20); kind == ImageKind::ptx && at != 0 && header.has(at, 8) &&
                                          header.has(header.u32(at), header.u32(at + 4)))
    entry.options = header.slice(header.u32(at), header.u32(at + 4)).text();
  entry.expanded_size = header.u64(8);
  return entry;
}

// Of the one version that exists, 0.1. Any other stays an entry of an unknown kind.
bool is_concatenation(Bytes header) {
  return header.u16(0) == concatenation_kind && header.u16(26) == 0 && header.u16(24) == 1;
}

FatbinEntry read_entry(Bytes bytes) {
  const uint64_t own_size = bytes.slice(0, least_entry_header, "a fatbin entry").u32(4);
  if (own_size < least_entry_header) throw FormatError("a fatbin entry's header is too short");
  const Bytes header = bytes.slice(0, own_size, "a fatbin entry");
  const Bytes payload = bytes.slice(own_size, header.u64(8), "a fatbin entry");

  FatbinEntry entry = read_entry_header(header);
  entry.bytes = bytes.slice(0, own_size + payload.size());
  entry.stored = payload;
  const bool is_compressed = (header.u64(40) & (flag::lz4 | flag::zstd)) != 0;
  if (is_compressed && (entry.known_kind || is_concatenation(header))) {
    entry.stored = payload.slice(0, header.u32(16), "a compressed image");
    entry.expanded_size = header.u64(56);
  }
  return entry;
}

// The header of a part has its image's offset where others have their own size. It ends with the
// identifier or the compiler's options, if it has them, and a NUL after either.
Bytes take_part_header(Bytes& headers) {
  constexpr const char* what = "the header of a concatenated image";
  const Bytes fixed = headers.slice(0, 64, what);
  uint64_t size = fixed.size();
  const auto include = [&](Bytes span) {
    if (span.u32(0) != 0) size = std::max(size, uint64_t{span.u32(0)} + span.u32(4) + 1);
  };
  include(fixed.from(32));
  if (const uint32_t options = fixed.u32(20); options != 0)
    include(headers.slice(options, 8, what));
  const Bytes header = headers.slice(0, align_up(size, 8), what);
  headers = headers.from(header.size());
  return header;
}

// Where others point to their options, a concatenation points to a count, a size that includes
// those two numbers, and the headers of its parts.
void add_parts(const FatbinEntry& whole, std::vector<FatbinEntry>& entries) {
  constexpr const char* what = "the list of concatenated images";
  const Bytes list = whole.bytes.slice(0, whole.bytes.u32(4)).from(whole.bytes.u32(20), what);
  Bytes headers = list.slice(0, list.u32(4), what).from(8, what);
  if (list.u32(0) == 0) throw FormatError("a concatenated entry lists no images");

  uint64_t end = 0;
  uint64_t shared_out = 0;
  for (uint32_t left = list.u32(0); left != 0; --left) {
    const Bytes header = take_part_header(headers);
    FatbinEntry entry = read_entry_header(header);
    const uint64_t offset = header.u32(4);
    if (offset < end || offset > whole.expanded_size || entry.expanded_size == 0 ||
        entry.expanded_size > whole.expanded_size - offset)
      throw FormatError("concatenated images overlap, or lie outside their entry");
    end = offset + entry.expanded_size;

    const double fraction = static_cast<double>(end) / static_cast<double>(whole.expanded_size);
    const uint64_t so_far =
        left == 1 ? whole.bytes.size()
                  : static_cast<uint64_t>(fraction * static_cast<double>(whole.bytes.size()));
    entry.part = {offset, whole.expanded_size, so_far - std::exchange(shared_out, so_far)};
    entry.bytes = whole.bytes;
    entry.stored = whole.stored;
    const bool compressed_twice = entry.traits.compression != Compression::none;
    entry.traits.compression = compressed_twice ? Compression::unknown : whole.traits.compression;
    entries.push_back(entry);
  }
  if (!headers.empty()) throw FormatError("a concatenated entry has more images than it counts");
}

// For an image that is not compressed. plain_fatbin() adds the sizes, and the version of PTX.
// With `records`, the header goes on with an empty string of options, and then with them.
std::string entry_header(const Target& target, std::optional<std::string_view> records) {
  constexpr uint32_t fixed_size = 64;
  constexpr uint32_t options_at = fixed_size + 8;
  constexpr uint64_t suffix_flags[] = {0, flag::family, flag::arch};
  const bool is_cubin = target.kind == ImageKind::cubin;
  std::string header(records ? options_at + 1 : fixed_size, '\0');
  if (records) {
    store_little_endian<uint32_t>(&header[20], fixed_size);
    store_little_endian<uint32_t>(&header[fixed_size], options_at);
    store_little_endian<uint32_t>(&header[fixed_size + 4], records->size());
    header += *records;
    header.resize(align_up(header.size(), 8));
  }
  store_little_endian<uint16_t>(header.data(), is_cubin ? 2 : 1);
  store_little_endian<uint16_t>(&header[2], 0x101);
  store_little_endian<uint32_t>(&header[4], header.size());
  store_little_endian<uint32_t>(&header[28], target.sm);
  store_little_endian<uint64_t>(
      &header[40], flag::linux_64 | suffix_flags[static_cast<size_t>(target.suffix)] |
                       (is_cubin && target.sm >= first_yielding_sm ? flag::yields : 0));
  return header;
}

}  // namespace

bool is_fatbin(Bytes bytes) { return bytes.holds(fatbin_signature.substr(0, 4)); }

Fatbin read_fatbin(Bytes bytes) {
  if (!is_fatbin(bytes)) throw FormatError("there is no fatbin where one should start");
  const Bytes header = bytes.slice(0, fatbin_header_size, "a fatbin's header");
  if (!header.holds(fatbin_signature))
    throw UnknownFormat(
        fmt::format("a fatbin has version {} and a header of {} bytes, not 1 and 16", header.u16(4),
                    header.u16(6)));
  Bytes rest = bytes.slice(fatbin_header_size, header.u64(8), "a fatbin");
  Fatbin fatbin{bytes.slice(0, fatbin_header_size + rest.size())};
  while (!rest.empty()) {
    const FatbinEntry entry = read_entry(rest);
    if (is_concatenation(entry.bytes))
      add_parts(entry, fatbin.entries);
    else
      fatbin.entries.push_back(entry);
    rest = rest.from(entry.bytes.size());
  }
  if (std::ranges::any_of(fatbin.entries, [](auto& entry) { return entry.part.has_value(); }))
    for (FatbinEntry& entry : fatbin.entries) entry.traits.concatenated = true;
  return fatbin;
}

std::vector<Fatbin> read_fatbins(Bytes bytes) {
  std::vector<Fatbin> fatbins;
  for (size_t at = 0; (at = bytes.view().find_first_not_of('\0', at)) != std::string_view::npos;) {
    fatbins.push_back(read_fatbin(bytes.from(at)));
    at += fatbins.back().bytes.size();
  }
  return fatbins;
}

Bytes expand_payload(const FatbinEntry& entry, std::string& buffer) {
  const ImageTraits& traits = entry.traits;
  if (!entry.known_kind || traits.target.kind == ImageKind::lto ||
      traits.compression == Compression::unknown)
    throw UnknownFormat("an image is stored in a form that this release cannot read");

  if (traits.compression == Compression::none) return entry.stored;
  check_expanded_size(entry);
  const uint64_t size = entry.payload_size();
  if (buffer.size() < size) buffer = std::string(size, '\0');
  if (!decompress(traits.compression, entry.stored.view(), buffer.data(), size))
    throw FormatError(fmt::format("an image's {} data is damaged", traits.compression));
  return Bytes(buffer).slice(0, size);
}

Bytes image_in_payload(const FatbinEntry& entry, Bytes payload) {
  const Bytes image = entry.part ? payload.slice(entry.part->offset, entry.expanded_size) : payload;
  if (entry.traits.target.kind != ImageKind::ptx) return image;
  const std::string_view text = image.text();
  if (image.view().find_first_not_of('\0', text.size()) != std::string_view::npos)
    throw FormatError("the PTX has a NUL in the middle");
  return text;
}

Bytes expand(const FatbinEntry& entry, std::string& buffer) {
  return image_in_payload(entry, expand_payload(entry, buffer));
}

std::string expand(const FatbinEntry& entry) {
  std::string buffer;
  return std::string(expand(entry, buffer).view());
}

std::string fatbin_header(uint64_t size_of_entries) {
  std::string header(fatbin_signature);
  header.resize(fatbin_header_size);
  store_little_endian(&header[8], size_of_entries);
  return header;
}

std::optional<std::string> recompressed(const FatbinEntry& entry) {
  // On PyTorch's cubins, level 19 saves an eighth more than this, and takes 25 times as long.
  constexpr int level = 9;
  const ImageTraits& traits = entry.traits;
  const Bytes old = entry.bytes.slice(0, entry.bytes.u32(4));
  const bool is_ordinary =
      entry.known_kind && !entry.part && old.has(56, 8) && traits.target.kind <= ImageKind::ptx;
  if (!is_ordinary || traits.compression > Compression::lz4) return std::nullopt;

  std::string buffer;
  const std::string_view image = expand_payload(entry, buffer).view();
  if (image.size() > max_image_size) return std::nullopt;
  std::string bytes(old.view());
  bytes.resize(old.size() + ZSTD_compressBound(image.size()));
  const size_t size = ZSTD_compress(&bytes[old.size()], bytes.size() - old.size(), image.data(),
                                    image.size(), level);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  bytes.resize(old.size() + size);
  bytes.resize(old.size() + align_up(size, 8));
  if (bytes.size() >= entry.bytes.size()) return std::nullopt;

  store_little_endian<uint64_t>(&bytes[8], bytes.size() - old.size());
  store_little_endian<uint32_t>(&bytes[16], size);
  store_little_endian<uint64_t>(&bytes[40], (old.u64(40) & ~flag::lz4) | flag::zstd);
  store_little_endian<uint64_t>(&bytes[56], image.size());
  bytes.shrink_to_fit();
  return bytes;
}

std::string fatbin_of(const FatbinEntry& entry) {
  return fatbin_header(entry.bytes.size()).append(entry.bytes.view());
}

std::string plain_fatbin(const FatbinEntry& entry, std::string_view image) {
  const bool is_ptx = entry.traits.target.kind == ImageKind::ptx;
  const Bytes old = entry.bytes.slice(0, entry.bytes.u32(4));
  const uint64_t payload_size = align_up(image.size() + (is_ptx ? 1 : 0), 8);

  std::string fatbin = fatbin_header(old.size() + payload_size);
  fatbin += old.view();
  char* header = &fatbin[fatbin_header_size];
  store_little_endian<uint64_t>(header + 8, payload_size);
  store_little_endian<uint32_t>(header + 16, 0);
  store_little_endian<uint64_t>(header + 40, old.u64(40) & ~(flag::lz4 | flag::zstd));
  if (old.has(56, 8)) store_little_endian<uint64_t>(header + 56, 0);
  if (is_ptx) {
    const Version version = read_ptx_traits(image).ptx;
    store_little_endian<uint16_t>(header + 24, version.minor);
    store_little_endian<uint16_t>(header + 26, version.major);
  }
  fatbin += image;
  fatbin.append(payload_size - image.size(), '\0');
  return fatbin;
}

std::string wrap_cubin(Bytes cubin) {
  const Cubin image(cubin);
  // From sm_100 on, the header repeats the cubin's records of which GPUs it suits.
  const ElfSection* compat = image.elf().find_section(".nv.compat");
  std::optional<std::string_view> records;
  if (compat != nullptr && image.target().sm >= first_yielding_sm) records = compat->bytes.view();
  std::string header = entry_header(image.target(), records);
  store_little_endian<uint16_t>(&header[24], image.elf().abi_version());
  store_little_endian<uint16_t>(&header[26], 1);
  return plain_fatbin(read_entry(header), cubin.view());
}

std::string wrap_ptx(std::string_view ptx) {
  const std::string header = entry_header(read_ptx_traits(ptx).target, "");
  return plain_fatbin(read_entry(header), ptx);
}

}  // namespace cubinet::formats
