#include "core/declaration.h"

#include <stdexcept>

#include "core/checksum.h"

namespace cubinet {

const Module* DeclarationNote::compiled() const {
  for (const Module& module : manifest.modules)
    if (!module.variants[0].images.empty()) return &module;
  return nullptr;
}

std::optional<DeclarationNote> read_declaration(std::string_view descriptor) {
  namespace format = declaration_format;
  if (descriptor.size() < format::manifest_at ||
      load_little_endian<uint32_t>(&descriptor[format::version_at]) != format::version)
    return std::nullopt;
  try {
    DeclarationNote declaration{load_little_endian<uint32_t>(&descriptor[format::flags_at]),
                                parse_manifest(descriptor.substr(format::manifest_at))};
    for (const Module& module : declaration.manifest.modules)
      if (module.variants.size() != 1) return std::nullopt;
    return declaration;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace cubinet
