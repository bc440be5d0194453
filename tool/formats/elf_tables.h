// ELF's tables as the structures of <elf.h>, for code that changes them and writes them back.
#pragma once

#include <elf.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "formats/elf.h"

namespace cubinet::formats {

static_assert(std::endian::native == std::endian::little, "as the files are");

template <typename Row>
std::vector<Row> rows_of(Bytes table) {
  std::vector<Row> rows(table.size() / sizeof(Row));
  table.view().copy(reinterpret_cast<char*>(rows.data()), rows.size() * sizeof(Row));
  return rows;
}

template <typename Row>
std::string bytes_of(const std::vector<Row>& rows) {
  return {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Row)};
}

// Whether it has the address of a table of symbols, or of their names, hashes or versions.
inline bool points_to_a_table(const Elf64_Dyn& entry) {
  constexpr int64_t tags[] = {DT_HASH,   DT_GNU_HASH, DT_SYMTAB, DT_STRTAB,
                              DT_VERSYM, DT_VERNEED,  DT_VERDEF};
  return std::ranges::count(tags, entry.d_tag) != 0;
}

struct ElfHeaders {
  explicit ElfHeaders(const Elf& elf)
      : file(rows_of<Elf64_Ehdr>(elf.bytes().slice(0, sizeof(Elf64_Ehdr)))[0]),
        segments(table<Elf64_Phdr>(elf, file.e_phoff, elf.segments().size())),
        sections(table<Elf64_Shdr>(elf, file.e_shoff, elf.sections().size())) {}

  Elf64_Ehdr file;
  std::vector<Elf64_Phdr> segments;
  std::vector<Elf64_Shdr> sections;

 private:
  template <typename Row>
  static std::vector<Row> table(const Elf& elf, uint64_t offset, size_t count) {
    return rows_of<Row>(count == 0 ? Bytes() : elf.bytes().slice(offset, count * sizeof(Row)));
  }
};

}  // namespace cubinet::formats
