#include "formats/elf.h"

#include <elf.h>

#include <algorithm>

namespace cubinet::formats {
namespace {

// Cubins mark shared and uninitialised memory with section types of their own.
bool takes_no_room(uint16_t machine, uint32_t type) {
  constexpr uint32_t cuda_types[] = {0x70000007, 0x70000009, 0x7000000a, 0x70000015};
  return type == SHT_NULL || type == SHT_NOBITS ||
         (machine == EM_CUDA && std::ranges::count(cuda_types, type) != 0);
}

}  // namespace

bool is_elf(Bytes bytes) { return bytes.holds(ELFMAG); }
bool is_elf64(Bytes bytes) { return bytes.holds(ELFMAG "\2\1"); }

std::vector<ElfNote> read_notes(Bytes bytes, uint64_t alignment) {
  alignment = alignment == 8 ? 8 : 4;
  std::vector<ElfNote> notes;
  for (uint64_t at = 0; bytes.has(at, sizeof(Elf64_Nhdr));) {
    const Bytes owner = bytes.slice(at + sizeof(Elf64_Nhdr), bytes.u32(at), "a note's owner");
    const uint64_t start = align_up(at + sizeof(Elf64_Nhdr) + owner.size(), alignment);
    const Bytes descriptor = bytes.slice(start, bytes.u32(at + 4), "a note");
    notes.push_back({owner.text(), bytes.u32(at + 8), descriptor});
    at = align_up(start + descriptor.size(), alignment);
  }
  return notes;
}

std::vector<ElfRelocation> read_relocations(const ElfSection& section) {
  std::vector<ElfRelocation> relocations;
  if (section.type != SHT_REL && section.type != SHT_RELA) return relocations;
  const bool has_addend = section.type == SHT_RELA;
  const Bytes table = section.bytes;
  for (uint64_t at = 0; at < table.size(); at += has_addend ? 24 : 16)
    relocations.push_back({table.u64(at), table.u32(at + 12), table.u32(at + 8),
                           has_addend ? static_cast<int64_t>(table.u64(at + 16)) : 0});
  return relocations;
}

Elf::Elf(Bytes file) : file_(file) {
  if (!is_elf64(file)) throw FormatError("it is not little-endian ELF64");
  claim(0, sizeof(Elf64_Ehdr), "the ELF header");
  read_sections();
  read_segments();
}

Bytes Elf::claim(uint64_t offset, uint64_t size, const char* what) {
  const Bytes part = file_.slice(offset, size, what);
  extent_ = std::max(extent_, offset + size);
  return part;
}

Bytes Elf::claim_table(uint64_t offset, uint64_t rows, uint64_t row_size, const char* what) {
  return claim(offset, std::min(rows, file_.size()) * row_size, what);
}

void Elf::read_sections() {
  constexpr uint64_t row_size = sizeof(Elf64_Shdr);
  const uint64_t offset = file_.u64(40);
  if (offset == 0) return;
  if (file_.u16(58) != row_size) throw FormatError("the section table has rows of the wrong size");

  // Numbers too large for the header are kept in the first row.
  const Bytes first = file_.slice(offset, row_size, "the section table");
  const uint64_t count = file_.u16(60) != 0 ? file_.u16(60) : first.u64(32);
  const uint64_t names_index = file_.u16(62) != SHN_XINDEX ? file_.u16(62) : first.u32(40);
  const Bytes table = claim_table(offset, count, row_size, "the section table");

  sections_.reserve(count);
  for (uint64_t i = 0; i < count; ++i) {
    const Bytes row = table.slice(i * row_size, row_size);
    ElfSection section{{},          row.u32(4),  row.u64(8),  row.u64(16),
                       row.u64(32), row.u32(40), row.u32(44), row.u64(48)};
    if (!takes_no_room(machine(), section.type) && section.size != 0)
      section.bytes = claim(row.u64(24), section.size, "a section");
    sections_.push_back(section);
  }
  if (names_index == SHN_UNDEF) return;
  const Bytes names = section_at(names_index).bytes;
  for (uint64_t i = 0; i < count; ++i) sections_[i].name = names.c_string(table.u32(i * row_size));
}

void Elf::read_segments() {
  constexpr uint64_t row_size = sizeof(Elf64_Phdr);
  const uint64_t count = file_.u16(56);
  if (count == 0) return;
  const Bytes table = claim_table(file_.u64(32), count, row_size, "the segment table");
  for (uint64_t at = 0; at < table.size(); at += row_size) {
    const Bytes row = table.slice(at, row_size);
    ElfSegment segment{row.u32(0), row.u64(16), row.u64(48)};
    // A cubin's segments and those of a separate debug file describe bytes that are not there.
    const bool must_fit = sections_.empty();
    if (must_fit || file_.has(row.u64(8), row.u64(32)))
      segment.bytes = claim(row.u64(8), row.u64(32), "a segment");
    segments_.push_back(segment);
  }
}

const ElfSection& Elf::section_at(uint64_t index) const {
  if (index >= sections_.size()) throw FormatError("it refers to a section that it does not have");
  return sections_[index];
}

const ElfSection* Elf::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::vector<ElfSymbol> Elf::symbols(uint32_t table_type) const {
  constexpr uint64_t row_size = sizeof(Elf64_Sym);
  const auto table = std::ranges::find(sections_, table_type, &ElfSection::type);
  if (table == sections_.end()) return {};
  const Bytes names = section_at(table->link).bytes;
  const auto wide = std::ranges::find(sections_, uint32_t{SHT_SYMTAB_SHNDX}, &ElfSection::type);
  const Bytes wide_indexes = wide == sections_.end() ? Bytes() : wide->bytes;

  std::vector<ElfSymbol> symbols(table->bytes.size() / row_size);
  for (uint64_t i = 0; i < symbols.size(); ++i) {
    const Bytes row = table->bytes.slice(i * row_size, row_size);
    const uint16_t index = row.u16(6);
    const ElfSection* section = nullptr;
    if (index == SHN_XINDEX)
      section = &section_at(wide_indexes.u32(i * 4));
    else if (index != SHN_UNDEF && index < SHN_LORESERVE)
      section = &section_at(index);
    symbols[i] = {names.c_string(row.u32(0)),
                  static_cast<uint8_t>(ELF64_ST_TYPE(row.u8(4))),
                  static_cast<uint8_t>(ELF64_ST_BIND(row.u8(4))),
                  row.u8(5),
                  section,
                  row.u64(8),
                  row.u64(16)};
  }
  return symbols;
}

}  // namespace cubinet::formats
