#include "formats/elf_dynamic.h"

#include <elf.h>

#include <algorithm>
#include <map>

namespace cubinet::formats {
namespace {

const ElfSection* section_of_type(const Elf& elf, uint32_t type) {
  const auto found = std::ranges::find(elf.sections(), type, &ElfSection::type);
  return found == elf.sections().end() ? nullptr : &*found;
}

Bytes names_of(const Elf& elf, const ElfSection& table) { return elf.section_at(table.link).bytes; }

// A separate debug file keeps the segment, but its section has become SHT_NOBITS.
Bytes dynamic_table(const Elf& elf) {
  if (const ElfSection* section = section_of_type(elf, SHT_DYNAMIC)) return section->bytes;
  const auto segment = std::ranges::find(elf.segments(), uint32_t{PT_DYNAMIC}, &ElfSegment::type);
  return elf.sections().empty() && segment != elf.segments().end() ? segment->bytes : Bytes();
}

Bytes bytes_at(const Elf& elf, uint64_t address) {
  for (const ElfSegment& segment : elf.segments())
    if (segment.type == PT_LOAD && address - segment.address < segment.bytes.size())
      return segment.bytes.from(address - segment.address);
  throw FormatError("its dynamic section points outside the file");
}

// By the number that `.gnu.version` gives a symbol.
std::map<uint16_t, std::string_view> libraries_of_versions(const Elf& elf) {
  std::map<uint16_t, std::string_view> libraries;
  const ElfSection* needs = section_of_type(elf, SHT_GNU_verneed);
  if (!needs) return libraries;
  const Bytes names = names_of(elf, *needs);
  uint64_t left = needs->bytes.size() / sizeof(Elf64_Vernaux);  // lists may overlap on purpose
  for (Bytes need = needs->bytes; !need.empty(); need = need.from(need.u32(12))) {
    for (Bytes version = need.from(need.u32(8)); left != 0; --left) {
      libraries[version.u16(6)] = names.c_string(need.u32(4));
      if (version.u32(12) == 0) break;
      version = version.from(version.u32(12));
    }
    if (need.u32(12) == 0) break;
  }
  return libraries;
}

}  // namespace

DynamicSection read_dynamic_section(const Elf& elf) {
  const Bytes table = dynamic_table(elf);
  std::vector<std::pair<uint64_t, uint64_t>> entries;
  Bytes names;
  for (uint64_t at = 0; table.has(at, sizeof(Elf64_Dyn)) && table.u64(at) != DT_NULL;
       at += sizeof(Elf64_Dyn)) {
    entries.emplace_back(table.u64(at), table.u64(at + 8));
    if (table.u64(at) == DT_STRTAB) names = bytes_at(elf, table.u64(at + 8));
  }
  DynamicSection dynamic;
  for (const auto& [tag, value] : entries) {
    if (tag == DT_NEEDED) dynamic.needed.push_back(names.c_string(value));
    if (tag == DT_SONAME) dynamic.soname = names.c_string(value);
    if (tag == DT_RPATH) dynamic.rpath = names.c_string(value);
    if (tag == DT_RUNPATH) dynamic.runpath = names.c_string(value);
  }
  return dynamic;
}

std::vector<ImportedSymbol> read_imports(const Elf& elf) {
  const ElfSection* table = section_of_type(elf, SHT_DYNSYM);
  if (!table) return {};
  std::map<uint16_t, std::string_view> libraries = libraries_of_versions(elf);
  const ElfSection* versions = section_of_type(elf, SHT_GNU_versym);
  std::vector<ImportedSymbol> imports;
  for (uint64_t i = 0; i < table->bytes.size() / sizeof(Elf64_Sym); ++i) {
    const Bytes row = table->bytes.slice(i * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
    if (row.u16(6) == SHN_UNDEF && ELF64_ST_BIND(row.u8(4)) == STB_GLOBAL)
      imports.push_back({names_of(elf, *table).c_string(row.u32(0)),
                         versions ? libraries[versions->bytes.u16(2 * i)] : ""});
  }
  return imports;
}

void for_each_export(const Elf& elf, Exports which,
                     const std::function<void(std::string_view)>& visit) {
  const ElfSection* table = section_of_type(elf, SHT_DYNSYM);
  if (!table) return;
  std::vector<uint32_t> offsets;
  for (uint64_t at = 0; table->bytes.has(at, sizeof(Elf64_Sym)); at += sizeof(Elf64_Sym)) {
    const Bytes row = table->bytes.slice(at, sizeof(Elf64_Sym));
    const int visibility = ELF64_ST_VISIBILITY(row.u8(5));
    if (row.u16(6) != SHN_UNDEF && ELF64_ST_BIND(row.u8(4)) != STB_LOCAL &&
        (visibility == STV_DEFAULT || (which == Exports::all && visibility == STV_PROTECTED)))
      offsets.push_back(row.u32(0));
  }
  std::ranges::sort(offsets);
  for (const uint32_t offset : offsets) visit(names_of(elf, *table).c_string(offset));
}

}  // namespace cubinet::formats
