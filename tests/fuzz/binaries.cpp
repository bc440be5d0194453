// ELF files, fatbins, cubins, PTX and Tile IR.
#include "formats/ar.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "fuzz/auditing.h"
#include "fuzz/entry_points.h"
#include "fuzz/sealing.h"

namespace cubinet::fuzz {

bool elf(std::string_view input) {
  const Exact sealed(seal_embedded_heads(std::string(input)));
  return audit(sealed.view(), is_ar(input) ? Format::ar : Format::elf);
}

bool fatbin(std::string_view input) {
  unless<FormatError>([&] { return read_fatbins(input); });
  return audit(input, Format::fatbin);
}

bool cubin(std::string_view input) {
  // What a build reads, and an audit does not.
  unless<FormatError>([&] {
    const Cubin cubin(input);
    cubin.kernel_code();
    return cubin.variables();
  });
  return audit(input, Format::cubin);
}

bool ptx(std::string_view input) {
  sniff(input);
  return audit(input, Format::ptx);
}

bool tileir(std::string_view input) { return audit(input, Format::tile_ir); }

}  // namespace cubinet::fuzz
