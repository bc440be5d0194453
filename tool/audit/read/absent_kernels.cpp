#include "audit/read/absent_kernels.h"

#include <elf.h>

#include <algorithm>
#include <set>
#include <span>
#include <unordered_set>

#include "formats/demangle.h"
#include "formats/elf.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using Names = std::unordered_set<std::string_view>;

// Whether the kernels that were read are all that the host can rightly ask for. A device link
// drops those that nothing launches, and an optional source's are missing on purpose.
bool lists_every_kernel(const LocatedModule& located) {
  const FoundModule& module = located.found;
  if (module.link_input || (module.declared && module.declared->optional)) return false;
  const auto is_known = [](const FoundImage& image) { return image.opened || image.needs_jit(); };
  return located.host.bytes.empty() || (std::ranges::all_of(module.images, is_known) &&
                                        std::ranges::any_of(module.images, &FoundImage::opened));
}

// Variables are registered too, and have no parameters.
bool is_void_template(std::string_view symbol) {
  if (!formats::brief_name(symbol).ends_with('>')) return false;
  const std::string name = formats::demangle(symbol);
  return name.starts_with("void ") && name.ends_with(')');
}

void for_each_string_with(Contents strings, std::string_view part,
                          const std::function<void(std::string_view)>& visit) {
  size_t end = 0;
  sweep_for(strings, part, [&](size_t at) {
    if (at < end) return;
    const size_t start = strings.bytes.view().rfind('\0', at) + 1;
    const std::string_view text = strings.bytes.from(start).text();
    end = start + text.size();
    visit(text);
  });
}

void for_each_symbol_with(const formats::Elf& elf, Contents whole, std::string_view part,
                          const std::function<void(std::string_view)>& visit) {
  for (const formats::ElfSection& table : elf.sections())
    if (table.type == SHT_SYMTAB || table.type == SHT_DYNSYM)
      for_each_string_with(whole.part(elf.section_at(table.link).bytes), part, visit);
}

// A mangled name may as well be for dlsym, or for another file's module. It is a kernel's if the
// host has the stub that launches it. A template's stub may be inlined, but the host then has a
// function of that name, or the images have another instantiation.
void add_registered(const formats::Elf& host, Contents whole, const Names& kernels,
                    const Names& stubs, std::set<std::string>& absent) {
  Names templates;
  for (const formats::ElfSection& section : host.sections()) {
    if (!section.name.starts_with(".rodata")) continue;
    for_each_string_with(whole.part(section.bytes), "_Z", [&](std::string_view name) {
      if (!name.starts_with("_Z") || kernels.contains(name)) return;
      if (stubs.contains(name))
        absent.emplace(name);
      else if (is_void_template(name))
        templates.insert(name);
    });
  }
  if (templates.empty()) return;
  std::set<std::string> families;
  for (const std::string_view kernel : kernels) families.insert(formats::brief_name(kernel));
  for (const std::string_view name : templates)
    if (families.contains(formats::brief_name(name))) absent.emplace(name);
  for_each_symbol_with(host, whole, "_Z", [&](std::string_view symbol) {
    if (templates.contains(symbol)) absent.emplace(symbol);
  });
}

// `_Z27__wrapper__device_stub_gemmIfEvRPT_` gives `_Z4gemmIfEvRPT_`, which has the kernel's name.
std::string unwrapped(std::string_view symbol) {
  constexpr std::string_view marker = "__wrapper__device_stub_";
  const size_t at = symbol.find(marker);
  if (at == std::string_view::npos || !symbol.starts_with("_Z") || symbol.starts_with("_ZZ") ||
      symbol.starts_with("_ZG") || contains(symbol, ".") || at < 4)
    return {};
  // The name of a namespace before it may end in a digit.
  for (const size_t digits : {2, 3}) {
    const size_t length = whole_number(symbol.substr(at - digits, digits)).value_or(0);
    if (length > marker.size() && at + length < symbol.size() && symbol[at + length] == 'I')
      return fmt::format("{}{}{}", symbol.substr(0, at - digits), length - marker.size(),
                         symbol.substr(at + marker.size()));
  }
  return {};
}

using Wrappers = std::map<std::string, std::set<std::string>>;  // by the template's name

// `_Z4gemmIfEvPT_` for `_ZL28__device_stub__Z4gemmIfEvPT_Pf`, and its static variables.
std::string_view kernel_of_stub(std::string_view symbol) {
  constexpr std::string_view marker = "__device_stub_";
  const size_t digits = symbol.find_first_not_of("_ZL");
  const size_t at = symbol.find(marker);
  if (at == std::string_view::npos || digits >= at) return {};
  const size_t length = whole_number(symbol.substr(digits, at - digits)).value_or(0);
  return length > marker.size() ? symbol.substr(at + marker.size(), length - marker.size()) : "";
}

// Host and device spell a lambda's type differently, so names alone prove nothing. But each
// instantiation has one wrapper, and a template with more wrappers than kernels has lost some.
void add_launched(const Wrappers& wrappers, const Names& kernels, std::set<std::string>& absent) {
  if (wrappers.empty()) return;
  std::map<std::string, std::vector<std::string>> instantiations;
  for (const std::string_view kernel : kernels)
    instantiations[formats::brief_name(kernel)].emplace_back(kernel);
  for (const std::string& kernel : absent)
    instantiations[formats::brief_name(kernel)].push_back(kernel);
  for (const auto& [name, symbols] : wrappers) {
    if (symbols.size() <= instantiations[name].size()) continue;
    std::set<std::string> present;
    for (const std::string& kernel : instantiations[name])
      present.insert(formats::qualified_name(kernel));
    for (const std::string& symbol : symbols)
      if (!present.contains(formats::qualified_name(symbol))) absent.insert(symbol);
  }
}

// For the modules of one ELF file, which may be a member of a static archive.
void add_absent(std::span<LocatedModule> modules) {
  const auto first = std::ranges::find_if(modules, [](auto& m) { return !m.host.bytes.empty(); });
  if (first == modules.end() || !std::ranges::all_of(modules, lists_every_kernel)) return;
  const formats::Elf host(first->host.bytes);
  Names kernels;
  for (const LocatedModule& module : modules)
    for (const FoundKernel& kernel : module.found.kernels) kernels.insert(kernel.symbol);

  Names stubs;
  Wrappers wrappers;
  for_each_symbol_with(host, first->host, "__device_stub_", [&](std::string_view symbol) {
    if (const std::string name = unwrapped(symbol); !name.empty())
      wrappers[formats::brief_name(name)].insert(name);
    else
      stubs.insert(kernel_of_stub(symbol));
  });

  std::set<std::string> absent;
  add_registered(host, first->host, kernels, stubs, absent);
  add_launched(wrappers, kernels, absent);
  // nvcc's link adds a module of its own, which has other targets and no kernels.
  auto owner = std::find_if(first, modules.end(), [](const LocatedModule& module) {
    return !module.host.bytes.empty() && !module.found.kernels.empty();
  });
  if (owner == modules.end()) owner = first;
  for (const std::string& symbol : absent)
    owner->found.kernels.emplace_back(symbol).only_on_host = true;
}

}  // namespace

void add_kernels_only_on_host(LocatedFile& file) {
  if (file.lacks_fatbins) return;
  for (auto first = file.modules.begin(); first != file.modules.end();) {
    const auto last = std::find_if(first, file.modules.end(), [&](const LocatedModule& module) {
      return module.found.member != first->found.member;
    });
    add_absent({first, last});
    first = last;
  }
}

}  // namespace cubinet::audit
