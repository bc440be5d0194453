#include "audit/read/host_side.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "audit/read/absent_kernels.h"
#include "formats/elf_dynamic.h"

namespace cubinet::audit {
namespace {

using Names = std::unordered_set<std::string_view>;

void mark_exported_kernels(LocatedFile& file) {
  std::unordered_multimap<std::string_view, FoundKernel*> kernels;
  for (LocatedModule& module : file.modules)
    for (FoundKernel& kernel : module.found.kernels) kernels.emplace(kernel.symbol, &kernel);
  const formats::Bytes bytes = file.shared_library.bytes;
  PageSweeper sweeper(file.shared_library);
  for_each_export(formats::Elf(bytes), formats::Exports::replaceable, [&](std::string_view name) {
    const auto [first, last] = kernels.equal_range(name);
    for (auto each = first; each != last; ++each) each->second->exported = true;
    sweeper.reach(bytes.offset_of(name));
  });
}

// Host code registers each kernel by its symbol, as a string.
Names mangled_strings(Contents host) {
  Names names;
  const formats::Elf elf(host.bytes);
  for (const formats::ElfSection& section : elf.sections()) {
    if (!section.name.starts_with(".rodata") && !section.name.starts_with(".lrodata")) continue;
    size_t end = 0;
    sweep_for(host.part(section.bytes), "_Z", [&](size_t at) {
      if (at >= end) end = at + names.insert(section.bytes.from(at).text()).first->size();
    });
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
      registered = mangled_strings(module.host);
    // A module of which the host names nothing is loaded by other means.
    if (std::ranges::none_of(module.found.kernels, is_registered)) continue;
    for (FoundKernel& kernel : module.found.kernels)
      kernel.unregistered =
          kernel.is_template && kernel.symbol.starts_with("_Z") && !is_registered(kernel);
  }
}

// nvcc makes a device link even if there is nothing to link. That has no kernels, and with
// `-arch=compute_80` no image either, which elsewhere means that nvprune has taken them.
void drop_idle_device_link(LocatedFile& file) {
  const auto shows_the_link = [](const FoundModule& module) {
    return module.link_input || (module.is_registered() && module.lacks_kernels());
  };
  if (!file.has_device_link || file.lacks_fatbins ||
      std::ranges::any_of(file.modules, shows_the_link, &LocatedModule::found))
    return;
  const auto link = std::ranges::find_if(file.modules, [](const LocatedModule& module) {
    return module.found.is_registered() && module.found.images.empty();
  });
  if (link != file.modules.end()) file.modules.erase(link);
}

}  // namespace

void read_host_side(LocatedFile& file) {
  if (!file.shared_library.bytes.empty()) mark_exported_kernels(file);
  drop_idle_device_link(file);
  mark_unregistered_kernels(file);
  add_kernels_only_on_host(file);
}

}  // namespace cubinet::audit
