// Reads what an ELF file asks of the dynamic linker, and offers to it. Throws FormatError.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "formats/elf.h"

namespace cubinet::formats {

struct DynamicSection {
  std::string_view soname;
  std::vector<std::string_view> needed;
  // Folders, with colons between them. The linker ignores `rpath` if there is a `runpath`.
  std::string_view rpath;
  std::string_view runpath;
};

// Empty for an object file or a static program.
DynamicSection read_dynamic_section(const Elf& elf);

struct ImportedSymbol {
  std::string_view name;
  std::string_view library;  // empty unless the symbol has a version
};

// The undefined symbols that are not weak.
std::vector<ImportedSymbol> read_imports(const Elf& elf);

// Another library can take the place of a symbol, unless it is protected.
enum class Exports { all, replaceable };
// In the order in which the file has their names, which can run to a hundred megabytes.
void for_each_export(const Elf& elf, Exports which,
                     const std::function<void(std::string_view)>& visit);

}  // namespace cubinet::formats
