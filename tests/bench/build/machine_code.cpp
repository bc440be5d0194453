#include "machine_code.h"

#include "formats/elf.h"
#include "formats/fatbin.h"
#include "util/hash.h"
#include "util/text.h"

namespace cubinet::bench {

void MachineCode::add_object(std::string_view object) {
  const Elf elf(object);
  for (const ElfSection& section : elf.sections())
    if (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin")
      add_fatbins(section.bytes.view());
}

void MachineCode::add_fatbins(std::string_view fatbins) {
  for (const Fatbin& fatbin : read_fatbins(fatbins)) {
    for (const FatbinEntry& entry : fatbin.entries) {
      const std::string target = to_string(entry.traits.target);
      pieces_.insert(target);
      const std::string image = expand(entry);
      if (!is_elf(image)) continue;
      const Elf cubin(image);
      for (const ElfSection& section : cubin.sections()) {
        if (!section.name.starts_with(".text.")) continue;
        pieces_.insert(target + ' ' + digest_of(section.bytes.view()).hex());
        uses_cub_ =
            uses_cub_ || contains(section.name, "N3cub") || contains(section.name, "N6thrust");
      }
    }
  }
}

}  // namespace cubinet::bench
