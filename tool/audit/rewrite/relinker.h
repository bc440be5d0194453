// Makes a file's pointers, symbols and notes follow what has moved.
#pragma once

#include "audit/rewrite/layout.h"
#include "formats/elf_tables.h"

namespace cubinet::audit {

class Relinker {
 public:
  explicit Relinker(const HostFile& host);

  // Every part must have its address and its header.
  void follow_blobs(const Layout& layout);
  // For a section that has moved whole, by that much.
  void follow_section(const formats::ElfSection& section, uint64_t shift);
  // Takes the new number of each section header.
  void renumber_sections(const std::vector<size_t>& numbers);

  void apply(formats::PatchedFile& file) const;

 private:
  struct SymbolTable {
    uint64_t offset;
    std::vector<formats::ElfSymbol> before;
    std::vector<Elf64_Sym> rows;
  };
  struct Place {
    const Part* part = nullptr;
    uint64_t address = 0;
    uint64_t size = 0;
  };

  void move_symbol(const formats::ElfSymbol& symbol, const std::vector<Place>& places,
                   Elf64_Sym& row) const;

  const HostFile& host_;
  std::vector<SymbolTable> tables_;
  std::map<uint64_t, uint64_t> shifts_;  // to add to the 64-bit number at each file offset
};

}  // namespace cubinet::audit
