#include "audit/read/note_targets.h"

#include <elf.h>

namespace cubinet::audit {
namespace {

// In a linked file: where the note's code is.
std::optional<uint64_t> linked_offset(const formats::Elf& elf, formats::Bytes descriptor) {
  const uint64_t own_offset = elf.bytes().offset_of(descriptor);
  std::optional<uint64_t> address;
  for (const formats::ElfSegment& segment : elf.segments())
    if (const uint64_t within = own_offset - elf.bytes().offset_of(segment.bytes);
        segment.type == PT_LOAD && within < segment.bytes.size())
      address = segment.address + within + descriptor.u64(0);
  for (const formats::ElfSegment& segment : elf.segments())
    if (address && segment.type == PT_LOAD && *address - segment.address < segment.bytes.size())
      return elf.bytes().offset_of(segment.bytes) + (*address - segment.address);
  return std::nullopt;
}

// In an object, where each note's first field is still a relocation: from the field's offset
// in the file to the code's.
std::map<uint64_t, uint64_t> relocated_offsets(const formats::Elf& elf) {
  std::map<uint64_t, uint64_t> offsets;
  const std::vector<formats::ElfSymbol> symbols = elf.symbols(SHT_SYMTAB);
  for (const formats::ElfSection& table : elf.sections()) {
    if (table.type != SHT_RELA || table.info >= elf.sections().size()) continue;
    const formats::ElfSection& section = elf.sections()[table.info];
    if (section.type != SHT_NOTE) continue;
    for (const formats::ElfRelocation& relocation : formats::read_relocations(table)) {
      if (relocation.symbol >= symbols.size() || !symbols[relocation.symbol].section) continue;
      const formats::ElfSymbol& symbol = symbols[relocation.symbol];
      offsets[elf.bytes().offset_of(section.bytes) + relocation.offset] =
          elf.bytes().offset_of(symbol.section->bytes) + symbol.value + relocation.addend;
    }
  }
  return offsets;
}

}  // namespace

NoteTargets::NoteTargets(const formats::Elf& elf) : elf_(elf) {
  if (elf.type() == ET_REL) relocated_ = relocated_offsets(elf);
}

std::optional<uint64_t> NoteTargets::offset_of(const formats::ElfNote& note) const {
  const auto known = relocated_.find(elf_.bytes().offset_of(note.descriptor));
  return known != relocated_.end() ? known->second : linked_offset(elf_, note.descriptor);
}

}  // namespace cubinet::audit
