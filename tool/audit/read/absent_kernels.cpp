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

// A kernel returns nothing, which only a template's name spells out. A variable has no parameters.
bool may_be_kernel(std::string_view symbol) {
  const std::string name = formats::demangle(symbol);
  return name.ends_with(')') &&
         (name.starts_with("void ") || !formats::brief_name(symbol).ends_with('>'));
}

// The names that one source registers follow one another. Other mangled names, as for dlsym, have
// no kernel for a neighbour, and no stub through which the host would launch them.
void add_registered(Contents section, const Names& kernels, const Names& stubs,
                    std::set<std::string>& absent) {
  const std::string_view strings = section.bytes.view();
  std::vector<std::string_view> run;
  size_t end = 0;
  const auto finish_run = [&] {
    const auto is_kernel = [&](std::string_view name) { return kernels.contains(name); };
    const bool has_kernel = std::ranges::any_of(run, is_kernel);
    for (const std::string_view name : run)
      if (!is_kernel(name) && (stubs.contains(name) || (has_kernel && may_be_kernel(name))))
        absent.emplace(name);
    run.clear();
  };
  sweep_for(section, "_Z", [&](size_t at) {
    if (at != 0 && strings[at - 1] != '\0') return;
    if (strings.find_first_not_of('\0', end) != at) finish_run();
    end = at + run.emplace_back(formats::Bytes(strings.substr(at)).text()).size();
  });
  finish_run();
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
  if (host.find_section("__nv_module_id") && host.type() != ET_REL) return;  // a device link
  Names kernels;
  for (const LocatedModule& module : modules)
    for (const FoundKernel& kernel : module.found.kernels) kernels.insert(kernel.symbol);

  Names stubs;
  Wrappers wrappers;
  const auto add_symbol = [&](std::string_view symbol) {
    if (const std::string name = unwrapped(symbol); !name.empty())
      wrappers[formats::brief_name(name)].insert(name);
    else
      stubs.insert(kernel_of_stub(symbol));
  };
  for (const formats::ElfSection& table : host.sections()) {
    if (table.type != SHT_SYMTAB) continue;
    const formats::Bytes names = host.section_at(table.link).bytes;
    size_t end = 0;
    sweep_for(first->host.part(names), "__device_stub_", [&](size_t at) {
      if (at < end) return;
      const size_t start = names.view().rfind('\0', at) + 1;
      const std::string_view symbol = names.from(start).text();
      end = start + symbol.size();
      add_symbol(symbol);
    });
  }

  std::set<std::string> absent;
  for (const formats::ElfSection& section : host.sections())
    if (section.name.starts_with(".rodata"))
      add_registered(first->host.part(section.bytes), kernels, stubs, absent);
  add_launched(wrappers, kernels, absent);
  for (const std::string& symbol : absent)
    first->found.kernels.emplace_back(symbol).only_on_host = true;
}

}  // namespace

void add_kernels_only_on_host(LocatedFile& file) {
  for (auto first = file.modules.begin(); first != file.modules.end();) {
    const auto last = std::find_if(first, file.modules.end(), [&](const LocatedModule& module) {
      return module.found.member != first->found.member;
    });
    add_absent({first, last});
    first = last;
  }
}

}  // namespace cubinet::audit
