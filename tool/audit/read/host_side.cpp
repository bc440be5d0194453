#include "audit/read/host_side.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "formats/elf.h"

namespace cubinet::audit {
namespace {

using Names = std::unordered_set<std::string_view>;

void mark_exported_kernels(LocatedFile& file) {
  const formats::Elf library(file.shared_library);
  std::unordered_set<std::string_view> exported;
  for (const formats::ElfSymbol& symbol : library.symbols(SHT_DYNSYM))
    if (symbol.section && symbol.binding != STB_LOCAL &&
        ELF64_ST_VISIBILITY(symbol.other) == STV_DEFAULT)
      exported.insert(symbol.name);
  for (LocatedModule& module : file.modules)
    for (FoundKernel& kernel : module.found.kernels)
      kernel.exported = exported.contains(kernel.symbol);
}

// Host code registers each kernel by its symbol, as a string.
Names mangled_strings(const formats::Elf& host) {
  Names names;
  for (const formats::ElfSection& section : host.sections()) {
    if (!section.name.starts_with(".rodata") && !section.name.starts_with(".lrodata")) continue;
    std::string_view rest = section.bytes.view();
    while (const void* found = memmem(rest.data(), rest.size(), "_Z", 2)) {
      rest.remove_prefix(static_cast<const char*>(found) - rest.data());
      rest.remove_prefix(names.insert(formats::Bytes(rest).text()).first->size());
    }
  }
  return names;
}

bool images_differ(const FoundModule& module) {
  return std::ranges::any_of(module.images, [&](const FoundImage& image) {
    return image.opened && image.kernels.size() != module.kernels.size();
  });
}

// Where `__CUDA_ARCH__` steers which templates are instantiated, some targets get kernels
// that the host's own compilation never saw. Their absence elsewhere harms nobody.
void mark_unregistered_kernels(LocatedFile& file) {
  const char* host = nullptr;
  Names registered;
  const auto is_registered = [&](const FoundKernel& kernel) {
    return registered.contains(kernel.symbol);
  };
  for (LocatedModule& module : file.modules) {
    if (module.host.bytes.empty() || !images_differ(module.found)) continue;
    if (std::exchange(host, module.host.bytes.view().data()) != module.host.bytes.view().data())
      registered = mangled_strings(formats::Elf(module.host.bytes));
    // A module of which the host names nothing is loaded by other means.
    if (std::ranges::none_of(module.found.kernels, is_registered)) continue;
    for (FoundKernel& kernel : module.found.kernels)
      kernel.unregistered =
          kernel.is_template && kernel.symbol.starts_with("_Z") && !is_registered(kernel);
  }
}

}  // namespace

void read_host_side(LocatedFile& file) {
  if (!file.shared_library.empty()) mark_exported_kernels(file);
  mark_unregistered_kernels(file);
}

}  // namespace cubinet::audit
