// Finds the code that a note of cubinet's describes. Its first field is an offset in memory,
// which an object file still holds as a relocation.
#pragma once

#include <map>
#include <optional>

#include "audit/read/locate.h"
#include "formats/elf.h"

namespace cubinet::audit {

class NoteTargets {
 public:
  explicit NoteTargets(const formats::Elf& elf);

  // Where the code is in the file, if it is there.
  std::optional<uint64_t> offset_of(const formats::ElfNote& note) const;

 private:
  const formats::Elf& elf_;
  std::map<uint64_t, uint64_t> relocated_;
};

// Sets `declared` in the modules of this ELF file.
void attach_declarations(const formats::Elf& elf, const std::vector<formats::ElfNote>& notes,
                         std::vector<LocatedModule>& modules);

}  // namespace cubinet::audit
