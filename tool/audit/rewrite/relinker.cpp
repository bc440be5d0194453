#include "audit/rewrite/relinker.h"

#include <algorithm>

namespace cubinet::audit {

Relinker::Relinker(const HostFile& host) : host_(host) {
  const formats::Elf& elf = host.elf();
  for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
    const auto table = std::ranges::find(elf.sections(), type, &formats::ElfSection::type);
    if (table != elf.sections().end() && !table->bytes.empty())
      tables_.push_back({host.offset_of(table->bytes), elf.symbols(type),
                         formats::rows_of<Elf64_Sym>(table->bytes)});
  }
}

void Relinker::follow_blobs(const Layout& layout) {
  std::vector<Place> places(host_.blobs().size());
  for (const Part& part : layout)
    for (const Part::Member& member : part.members)
      places[member.blob] = {&part, part.address + member.offset, member.size};

  for (const Reference& reference : host_.references()) {
    if (reference.to_head) continue;
    const uint64_t shift = places[reference.blob].address - host_.blobs()[reference.blob].address;
    for (const uint64_t field : reference.fields) shifts_[field] += shift;
  }
  for (SymbolTable& table : tables_)
    for (size_t i = 0; i < table.rows.size(); ++i)
      if (host_.code_section(table.before[i].section))
        move_symbol(table.before[i], places, table.rows[i]);
}

// A label after a blob stays at that blob's end.
void Relinker::move_symbol(const formats::ElfSymbol& symbol, const std::vector<Place>& places,
                           Elf64_Sym& row) const {
  const CodeSection& code = *host_.code_section(symbol.section);
  const uint64_t base = host_.is_linked() ? 0 : code.address;
  const uint64_t address = base + symbol.value;
  const size_t index =
      std::clamp(host_.blob_before(address).value_or(0), code.first_blob, code.end_blob - 1);
  const Blob& blob = host_.blobs()[index];
  const Place& place = places[index];

  if (place.part->header != code.index) row.st_shndx = place.part->header;
  if (symbol.type == STT_SECTION || address < blob.address) {
    row.st_value = place.part->address - base;
  } else if (const uint64_t offset = address - blob.address; offset < blob.bytes.size()) {
    row.st_value = place.address + std::min(offset, place.size) - base;
    if (offset == 0 && symbol.size == blob.bytes.size()) row.st_size = place.size;
  } else {
    row.st_value = place.address + place.size - base;
  }
}

void Relinker::follow_section(const formats::ElfSection& section, uint64_t shift) {
  const auto is_within = [&](formats::Bytes part) {
    return section.bytes.offset_of(part) < section.bytes.size();
  };
  for (const formats::ElfNote& note : host_.notes())
    if (is_within(note.descriptor) && note.descriptor.has(0, 8))
      shifts_[host_.offset_of(note.descriptor)] -= shift;
  for (const Reference& reference : host_.references())
    if (reference.to_head && is_within(*host_.blobs()[reference.blob].note))
      for (const uint64_t field : reference.fields) shifts_[field] += shift;
  for (SymbolTable& table : tables_)
    for (size_t i = 0; i < table.rows.size(); ++i)
      if (table.before[i].section == &section) table.rows[i].st_value += shift;
}

void Relinker::renumber_sections(const std::vector<size_t>& numbers) {
  for (SymbolTable& table : tables_)
    for (Elf64_Sym& row : table.rows)
      if (row.st_shndx < numbers.size()) row.st_shndx = numbers[row.st_shndx];
}

void Relinker::apply(formats::PatchedFile& file) const {
  for (const auto& [offset, shift] : shifts_)
    file.put_u64(offset, host_.elf().bytes().u64(offset) + shift);
  for (const SymbolTable& table : tables_) file.put(table.offset, formats::bytes_of(table.rows));
}

}  // namespace cubinet::audit
