#include "audit/read/sniff.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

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

struct Magic {
  std::string_view bytes;
  Format format;
  uint64_t offset = 0;
  std::string_view name;
};

constexpr Magic magics[] = {
    {"ustar\0"sv, Format::tar, 257},
    {"ustar  \0"sv, Format::tar, 257},
    {bundle_format::magic, Format::bundle},
    {"PK\3\4", Format::zip},
    {"7z\xbc\xaf\x27\x1c", Format::zip},
    {"\x1f\x8b\x08", Format::gzip},
    {"\x28\xb5\x2f\xfd", Format::compressed},  // zstd
    {"\x50\x2a\x4d\x18", Format::compressed},  // pzstd
    {"\3757zXZ\0"sv, Format::compressed},      // xz
    {"1AY&SY", Format::compressed, 4},         // bzip2
    {"\x04\x22\x4d\x18", Format::compressed},  // LZ4
    {"\x02\x21\x4c\x18", Format::compressed},  // legacy LZ4
    {"LZIP\1", Format::compressed},            // lzip
    {"\x1f\x9d\x90", Format::compressed},      // compress
    {"\xed\xab\xee\xdb", Format::compressed},  // RPM, around a cpio archive
    {"BC\xc0\xde", Format::bitcode},
    {"hsqs", Format::sealed, 0, "a squashfs image"},
    {"SIF_MAGIC", Format::sealed, 32, "an Apptainer image"},
    {"Rar!\x1a\x07", Format::sealed, 0, "a RAR archive"},
    {"\x89LZO\0"sv, Format::sealed, 0, "compressed with lzop"},
    {"MSCF\0\0\0\0"sv, Format::sealed, 0, "a Windows cabinet"},
};

const Magic* find_magic(formats::Bytes head) {
  for (const Magic& magic : magics)
    if (head.holds(magic.bytes, magic.offset)) return &magic;
  return nullptr;
}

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

// The archive after a script, as in a Python zip application or a self-extracting installer.
const Magic* find_payload(formats::Bytes head) {
  const std::string_view text = head.view();
  const size_t first_nul = text.find('\0');
  if (!head.holds("#!") || first_nul == std::string_view::npos) return nullptr;
  for (size_t at = 0; (at = text.find('\n', at)) < first_nul;)
    if (const Magic* magic = find_magic(head.from(++at))) return magic;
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
  if (const Magic* magic = find_magic(head)) return magic->format;
  if (is_lzma(head)) return Format::compressed;
  if (is_cpio(head) || is_old_tar(head)) return Format::tar;
  if (const Magic* payload = find_payload(head))
    return payload->bytes.starts_with("PK") ? Format::zip : Format::sealed;
  if (head.holds("MZ") && contains(head.view().substr(0, 64), "\0"sv)) return Format::windows;
  return formats::is_ptx(head.view()) ? Format::ptx : Format::other;
}

std::string_view sealed_format_name(formats::Bytes head) {
  const Magic* magic = find_magic(head);
  return magic ? magic->name : "a script with an archive appended";
}

// One pass for all signatures, at the speed of memory: most of a large library goes
// through here. Vectors find the first two bytes of each.
size_t find_signature(std::string_view bytes, size_t from) {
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
