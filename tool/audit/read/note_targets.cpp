#include "audit/read/note_targets.h"

#include <elf.h>

#include <algorithm>

#include "core/bundle.h"
#include "core/declaration.h"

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

bool is_declaration(const formats::ElfNote& note) {
  return note.owner == bundle_format::note_owner && note.type == declaration_format::note_type;
}

}  // namespace

NoteTargets::NoteTargets(const formats::Elf& elf) : elf_(elf) {
  if (elf.type() == ET_REL) relocated_ = relocated_offsets(elf);
}

std::optional<uint64_t> NoteTargets::offset_of(const formats::ElfNote& note) const {
  const auto known = relocated_.find(elf_.bytes().offset_of(note.descriptor));
  return known != relocated_.end() ? known->second : linked_offset(elf_, note.descriptor);
}

void attach_declarations(const formats::Elf& elf, const std::vector<formats::ElfNote>& notes,
                         std::vector<LocatedModule>& modules) {
  if (std::ranges::none_of(notes, is_declaration)) return;
  std::map<uint64_t, FoundModule*> by_offset;
  for (LocatedModule& module : modules) by_offset[module.found.offset] = &module.found;
  const NoteTargets targets(elf);

  for (const formats::ElfNote& note : notes) {
    const auto declaration =
        is_declaration(note) ? read_declaration(note.descriptor.view()) : std::nullopt;
    if (!declaration || !declaration->compiled()) continue;
    const auto offset = targets.offset_of(note);
    if (!offset || !by_offset.contains(*offset)) continue;
    FoundModule& module = *by_offset[*offset];
    module.declared = *declaration->compiled();
    if (module.name.empty()) module.name = module.declared->name;
  }
}

}  // namespace cubinet::audit
