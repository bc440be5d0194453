#include "audit/read/sniff.h"

#include <archive.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "audit/read/stream.h"
#include "core/bundle.h"
#include "formats/ar.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "formats/ptx.h"
#include "formats/tile_ir.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using namespace std::string_view_literals;

// The usual settings, a dictionary size that depends on the level, and no stated length.
bool is_lzma(formats::Bytes head) {
  return head.holds("]\0"sv) && head.holds("\xff\xff\xff\xff\xff\xff\xff\xff\0"sv, 5) &&
         std::has_single_bit(head.u32(1));
}

bool is_cpio(formats::Bytes head) {
  const size_t header_size = head.holds("070707") ? 76 : 110;
  return (head.holds("070701") || head.holds("070702") || head.holds("070707")) &&
         head.view().find_first_not_of("0123456789abcdefABCDEF") >= header_size &&
         contains(head.view(), "\0"sv);
}

// Before POSIX, a tar header had no mark but its checksum.
bool is_old_tar(formats::Bytes head) {
  constexpr size_t header_size = 512;
  constexpr size_t sum_at = 148;
  constexpr size_t sum_size = 8;
  if (!head.has(0, header_size) || !head.holds("\0 "sv, sum_at + sum_size - 2)) return false;
  const std::string_view digits = trim(head.slice(sum_at, sum_size - 2).view());
  unsigned stated = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), stated, 8).ec != std::errc())
    return false;
  unsigned sum = 0;
  for (size_t at = 0; at < header_size; ++at)
    sum += at >= sum_at && at < sum_at + sum_size ? unsigned{' '} : head.u8(at);
  return sum == stated;
}

struct Signature {
  Format format;
  ArchiveReader reader;  // null if libarchive is not used
  std::string_view magic;
  uint64_t offset = 0;
  std::string_view name;                        // of an unsupported archive
  bool (*test)(formats::Bytes head) = nullptr;  // for a format that has no magic
};

// The first row that matches counts.
constexpr Signature signatures[] = {
    {Format::sequential_archive, archive_read_support_format_tar, "ustar\0"sv, 257},
    {Format::sequential_archive, archive_read_support_format_tar, "ustar  \0"sv, 257},
    {Format::bundle, nullptr, bundle_format::magic},
    {Format::indexed_archive, archive_read_support_format_zip_seekable, "PK\3\4"},
    {Format::indexed_archive, archive_read_support_format_7zip, "7z\xbc\xaf\x27\x1c"},
    {Format::gzip, nullptr, "\x1f\x8b\x08"},
    {Format::compressed, archive_read_support_filter_zstd, "\x28\xb5\x2f\xfd"},
    {Format::compressed, archive_read_support_filter_zstd, "\x50\x2a\x4d\x18"},  // pzstd
    {Format::compressed, archive_read_support_filter_xz, "\3757zXZ\0"sv},
    {Format::compressed, archive_read_support_filter_bzip2, "1AY&SY", 4},
    {Format::compressed, archive_read_support_filter_lz4, "\x04\x22\x4d\x18"},
    {Format::compressed, archive_read_support_filter_lz4, "\x02\x21\x4c\x18"},  // legacy
    {Format::compressed, archive_read_support_filter_lzip, "LZIP\1"},
    {Format::compressed, archive_read_support_filter_compress, "\x1f\x9d\x90"},
    {Format::compressed, archive_read_support_filter_rpm, "\xed\xab\xee\xdb"},  // around cpio
    {Format::bitcode, nullptr, "BC\xc0\xde"},
    {Format::unsupported_archive, nullptr, "hsqs", 0, "a squashfs image"},
    {Format::unsupported_archive, nullptr, "SIF_MAGIC", 32, "an Apptainer image"},
    {Format::unsupported_archive, nullptr, "Rar!\x1a\x07", 0, "a RAR archive"},
    {Format::unsupported_archive, nullptr, "\x89LZO\0"sv, 0, "compressed with lzop"},
    {Format::unsupported_archive, nullptr, "MSCF\0\0\0\0"sv, 0, "a Windows cabinet"},
    {.format = Format::compressed, .reader = archive_read_support_filter_lzma, .test = is_lzma},
    {.format = Format::sequential_archive,
     .reader = archive_read_support_format_cpio,
     .test = is_cpio},
    {.format = Format::sequential_archive,
     .reader = archive_read_support_format_tar,
     .test = is_old_tar},
};

const Signature* signature_of(formats::Bytes head) {
  for (const Signature& row : signatures)
    if (row.test ? row.test(head) : head.holds(row.magic, row.offset)) return &row;
  return nullptr;
}

// The archive after a script, as in a Python zip application or a self-extracting installer.
const Signature* find_payload(formats::Bytes head) {
  const std::string_view text = head.view();
  const size_t first_nul = text.find('\0');
  if (!head.holds("#!") || first_nul == std::string_view::npos) return nullptr;
  for (size_t at = 0; (at = text.find('\n', at)) < first_nul;)
    if (const Signature* row = signature_of(head.from(++at)); row && !row->test) return row;
  return nullptr;
}

constexpr std::string_view elf_signature = "\177ELF\2\1\1";

}  // namespace

Format sniff(formats::Bytes head) {
  if (formats::is_cubin(head)) return Format::cubin;
  if (formats::is_elf64(head)) return Format::elf;
  if (formats::is_fatbin(head)) return Format::fatbin;
  if (formats::is_tile_ir(head)) return Format::tile_ir;
  if (formats::is_ar(head)) return Format::ar;
  if (const Signature* row = signature_of(head)) return row->format;
  // Only zip can be read from behind a script.
  if (const Signature* payload = find_payload(head))
    return payload->magic.starts_with("PK") ? payload->format : Format::unsupported_archive;
  if (head.holds("MZ") && contains(head.view().substr(0, 64), "\0"sv)) return Format::windows;
  return formats::is_ptx(head.view()) ? Format::ptx : Format::other;
}

Format format_of(formats::Bytes file) {
  return sniff(file.view().substr(0, ByteStream::chunk_size));
}

std::string_view unsupported_archive_name(formats::Bytes head) {
  const Signature* row = signature_of(head);
  return row ? row->name : "a script with an archive appended";
}

std::vector<ArchiveReader> archive_readers_for(Format format) {
  std::vector<ArchiveReader> readers;
  for (const Signature& row : signatures)
    if (row.format == format && std::ranges::count(readers, row.reader) == 0)
      readers.push_back(row.reader);
  return readers;
}

// One pass for all signatures, at the speed of memory: most of a large library goes
// through here. Vectors find the first two bytes of each.
size_t find_embedded_code(std::string_view bytes, size_t from) {
  using Vector = char __attribute__((vector_size(16)));
  constexpr size_t block = 4 * sizeof(Vector);
  const auto block_may_match = [&](size_t start) {
    Vector hits{};
    for (size_t at = start; at < start + block; at += sizeof(Vector)) {
      Vector first;
      Vector second;
      std::memcpy(&first, &bytes[at], sizeof first);
      std::memcpy(&second, &bytes[at + 1], sizeof second);
      hits |= ((first == formats::fatbin_signature[0]) & (second == formats::fatbin_signature[1])) |
              ((first == elf_signature[0]) & (second == elf_signature[1])) |
              ((first == bundle_format::magic[0]) & (second == bundle_format::magic[1]));
    }
    uint64_t halves[2];
    std::memcpy(halves, &hits, sizeof halves);
    return (halves[0] | halves[1]) != 0;
  };

  for (size_t start = from; start < bytes.size(); start += block) {
    if (bytes.size() - start > block && !block_may_match(start)) continue;
    for (size_t at = start; at < std::min(start + block, bytes.size()); ++at) {
      const std::string_view rest = bytes.substr(at);
      if (rest.starts_with(formats::fatbin_signature) || rest.starts_with(elf_signature) ||
          rest.starts_with(bundle_format::magic))
        return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace cubinet::audit
