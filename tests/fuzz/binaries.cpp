// ELF files, DLLs, fatbins, cubins, PTX and Tile IR.
#include "formats/ar.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "fuzz/auditing.h"
#include "fuzz/entry_points.h"
#include "fuzz/sealing.h"

namespace cubinet::fuzz {

bool elf(std::string_view input) {
  if (input.starts_with("MZ")) return audit(input, audit::Format::windows);
  const Exact sealed(seal_embedded_heads(std::string(input)));
  return audit(sealed.view(), formats::is_ar(input) ? audit::Format::ar : audit::Format::elf);
}

bool fatbin(std::string_view input) {
  unless<formats::FormatError>([&] { return formats::read_fatbins(input); });
  return audit(input, audit::Format::fatbin);
}

bool cubin(std::string_view input) {
  // What a build reads, and an audit does not.
  unless<formats::FormatError>([&] {
    const formats::Cubin cubin(input);
    cubin.kernel_code();
    return cubin.variables();
  });
  return audit(input, audit::Format::cubin);
}

bool ptx(std::string_view input) {
  audit::sniff(input);
  return audit(input, audit::Format::ptx);
}

bool tileir(std::string_view input) { return audit(input, audit::Format::tile_ir); }

}  // namespace cubinet::fuzz
