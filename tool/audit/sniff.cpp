#include "audit/sniff.h"

#include <cstring>

#include "core/bundle.h"
#include "formats/ar.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "formats/ptx.h"
#include "support/text.h"

namespace cubinet {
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
    {"\x28\xb5\x2f\xfd", Format::compressed},                  // zstd
    {"\x50\x2a\x4d\x18", Format::compressed},                  // pzstd
    {"\3757zXZ\0"sv, Format::compressed},                      // xz
    {"1AY&SY", Format::compressed, 4},                         // bzip2
    {"\x04\x22\x4d\x18", Format::compressed},                  // LZ4
    {"LZIP\1", Format::compressed},                            // lzip
    {"\x1f\x9d\x90", Format::compressed},                      // compress
    {"\x5d\0\0\x80\0\xff\xff\xff\xff"sv, Format::compressed},  // lzma
    {"\xed\xab\xee\xdb", Format::compressed},                  // RPM, around a cpio archive
    {"BC\xc0\xde", Format::bitcode},
    {"hsqs", Format::sealed, 0, "a squashfs image"},
    {"SIF_MAGIC", Format::sealed, 32, "an Apptainer image"},
    {"Rar!\x1a\x07", Format::sealed, 0, "a RAR archive"},
    {"\x89LZO\0"sv, Format::sealed, 0, "compressed with lzop"},
    {"MSCF\0\0\0\0"sv, Format::sealed, 0, "a Windows cabinet"},
};

const Magic* find_magic(Bytes head) {
  for (const Magic& magic : magics)
    if (head.holds(magic.bytes, magic.offset)) return &magic;
  return nullptr;
}

bool is_cpio(Bytes head) {
  constexpr size_t header_size = 110;
  return (head.holds("070701") || head.holds("070702")) &&
         head.view().find_first_not_of("0123456789abcdefABCDEF") >= header_size &&
         contains(head.view(), "\0"sv);
}

// A Python zip application.
bool is_zip_after_shebang(Bytes head) {
  return head.holds("#!") && head.holds("\nPK\3\4", head.view().find('\n'));
}

constexpr std::string_view elf_signature = "\177ELF\2\1\1";

}  // namespace

Format sniff(Bytes head) {
  if (is_cubin(head)) return Format::cubin;
  if (is_elf64(head)) return Format::elf;
  if (is_fatbin(head)) return Format::fatbin;
  if (is_ar(head)) return Format::ar;
  if (const Magic* magic = find_magic(head)) return magic->format;
  if (is_cpio(head)) return Format::tar;
  if (is_zip_after_shebang(head)) return Format::zip;
  if (head.holds("MZ") && contains(head.view().substr(0, 64), "\0"sv)) return Format::windows;
  return is_ptx(head.view()) ? Format::ptx : Format::other;
}

std::string_view sealed_format_name(Bytes head) { return find_magic(head)->name; }

// One pass for both signatures, at the speed of memory: most of a large library goes
// through here. Vectors find the first two bytes of either.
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
      hits |= ((first == fatbin_signature[0]) & (second == fatbin_signature[1])) |
              ((first == elf_signature[0]) & (second == elf_signature[1]));
    }
    uint64_t halves[2];
    std::memcpy(halves, &hits, sizeof halves);
    return (halves[0] | halves[1]) != 0;
  };

  for (size_t start = from; start < bytes.size(); start += block) {
    if (bytes.size() - start > block && !block_may_match(start)) continue;
    for (size_t at = start; at < std::min(start + block, bytes.size()); ++at) {
      const std::string_view rest = bytes.substr(at);
      if (rest.starts_with(fatbin_signature) || rest.starts_with(elf_signature)) return at;
    }
  }
  return std::string_view::npos;
}

}  // namespace cubinet
