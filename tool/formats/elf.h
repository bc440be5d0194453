// Reads little-endian ELF64 in place: host programs and objects, and cubins.
//
// Opening checks that every section and segment lies within the file, so a cut
// file is refused at once. Everything here throws FormatError.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/bytes.h"

namespace cubinet::formats {

// Numbers are those of <elf.h>.
struct ElfSection {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t address = 0;
  uint64_t size = 0;  // in memory
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t alignment = 0;
  Bytes bytes;  // empty for a section that takes no room in the file
};

struct ElfSegment {
  uint32_t type = 0;
  uint64_t address = 0;
  uint64_t alignment = 0;
  Bytes bytes;
};

struct ElfSymbol {
  std::string_view name;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t other = 0;
  const ElfSection* section = nullptr;  // null if undefined or absolute
  uint64_t value = 0;
  uint64_t size = 0;
};

struct ElfRelocation {
  uint64_t offset = 0;
  uint32_t symbol = 0;
  uint32_t type = 0;
  int64_t addend = 0;
};

struct ElfNote {
  std::string_view owner;
  uint32_t type = 0;
  Bytes descriptor;
};

bool is_elf(Bytes bytes);
// Whether Elf can read it: other word sizes and byte orders have no CUDA toolkit.
bool is_elf64(Bytes bytes);

// The notes of a note section or segment.
std::vector<ElfNote> read_notes(Bytes bytes, uint64_t alignment = 4);
// The entries of a SHT_REL or SHT_RELA section; none for any other.
std::vector<ElfRelocation> read_relocations(const ElfSection& section);

class Elf {
 public:
  explicit Elf(Bytes file);

  Bytes bytes() const { return file_; }
  uint8_t abi_version() const { return file_.u8(8); }
  uint16_t type() const { return file_.u16(16); }
  uint16_t machine() const { return file_.u16(18); }
  uint32_t version() const { return file_.u32(20); }
  uint32_t flags() const { return file_.u32(48); }

  // Where the last table, section or segment ends: the size of an embedded file.
  uint64_t extent() const { return extent_; }

  const std::vector<ElfSection>& sections() const { return sections_; }
  const std::vector<ElfSegment>& segments() const { return segments_; }
  const ElfSection& section_at(uint64_t index) const;
  const ElfSection* find_section(std::string_view name) const;

  // The table of that type (SHT_SYMTAB or SHT_DYNSYM) by index, or nothing.
  std::vector<ElfSymbol> symbols(uint32_t table_type) const;

 private:
  void read_sections();
  void read_segments();

  Bytes claim(uint64_t offset, uint64_t size, const char* what);
  Bytes claim_table(uint64_t offset, uint64_t rows, uint64_t row_size, const char* what);

  Bytes file_;
  uint64_t extent_ = 0;
  std::vector<ElfSection> sections_;
  std::vector<ElfSegment> segments_;
};

}  // namespace cubinet::formats
