#include "machine_code.h"

#include "formats/elf.h"
#include "formats/fatbin.h"
#include "util/hash.h"
#include "util/text.h"

namespace cubinet::bench {

void MachineCode::add_object(std::string_view object) {
  const formats::Elf elf(object);
  for (const formats::ElfSection& section : elf.sections())
    if (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin")
      add_fatbins(section.bytes.view());
}

void MachineCode::add_fatbins(std::string_view fatbins) {
  for (const formats::Fatbin& fatbin : formats::read_fatbins(fatbins)) {
    for (const formats::FatbinEntry& entry : fatbin.entries) {
      const std::string target = to_string(entry.traits.target);
      pieces_.insert(target);
      const std::string image = formats::expand(entry);
      if (!formats::is_elf(image)) continue;
      const formats::Elf cubin(image);
      for (const formats::ElfSection& section : cubin.sections()) {
        if (!section.name.starts_with(".text.")) continue;
        pieces_.insert(target + ' ' + digest_of(section.bytes.view()).hex());
        uses_cub_ =
            uses_cub_ || contains(section.name, "N3cub") || contains(section.name, "N6thrust");
      }
    }
  }
}

}  // namespace cubinet::bench
