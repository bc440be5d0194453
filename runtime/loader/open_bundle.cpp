#include "loader/open_bundle.h"

#include <algorithm>
#include <map>
#include <utility>

using namespace cubinet;
using namespace cubinet::loader;

namespace {

cubinet_dim3 as_dim3(const Extent& extent) { return {extent[0], extent[1], extent[2]}; }

// What the code itself requires outranks what its variant declares.
cubinet_dim3 need(const Extent& required, const Extent& declared) {
  return as_dim3(volume(required) != 0 ? required : declared);
}

}  // namespace

Choice::Choice(const Variant& variant, const Image& its_image, const Kernel& its_kernel)
    : image(its_image),
      kernel(its_kernel),
      target(to_string(image.traits.target)),
      requirement(variant.requirement ? to_string(*variant.requirement) : ""),
      parameter_sizes(kernel.parameters.size()),
      facts{.struct_size = sizeof facts,
            .target = target.c_str(),
            .source = variant.source.c_str(),
            .requirement = requirement.c_str(),
            .is_ptx = image.traits.target.kind == ImageKind::ptx ? 1 : 0,
            .block = need(kernel.required_block, kernel.launch.block),
            .cluster = need(kernel.required_cluster, kernel.launch.cluster),
            .tile = as_dim3(kernel.launch.tile),
            .dynamic_shared_memory = kernel.launch.shared_memory,
            .static_shared_memory = kernel.shared_memory,
            .registers = kernel.registers,
            .stack = kernel.stack,
            .max_threads = kernel.max_threads,
            .parameter_count = parameter_sizes.size(),
            .parameter_sizes = parameter_sizes.data(),
            .grid_counts_clusters = kernel.grid_counts_clusters ? 1 : 0} {
  std::ranges::transform(kernel.parameters, parameter_sizes.begin(), &Parameter::size);
}

cubinet_kernel::~cubinet_kernel() {
  for (Slot* slot = slots; slot != nullptr;) delete std::exchange(slot, slot->next);
}

const Choice& cubinet_kernel::choice_of(const Kernel& kernel) const {
  return *std::ranges::find_if(choices,
                               [&](const Choice& choice) { return &choice.kernel == &kernel; });
}

const char* cubinet_kernel::type_of_parameter(size_t index) const {
  const std::string* known = nullptr;
  for (const Choice& choice : choices) {
    const std::vector<Parameter>& parameters = choice.kernel.parameters;
    if (index >= parameters.size() || parameters[index].type.empty()) continue;
    if (known != nullptr && *known != parameters[index].type) return "";
    known = &parameters[index].type;
  }
  return known ? known->c_str() : "";
}

std::string cubinet_kernel::label() const {
  return join({"kernel `", names->name, "` of module `", module->manifest->name, "` in bundle `",
               bundle->storage->manifest().name, "`"});
}

cubinet_bundle::cubinet_bundle(std::unique_ptr<loader::Storage> bytes)
    : storage(std::move(bytes)), modules(storage->manifest().modules.size()) {
  const Manifest& manifest = storage->manifest();
  for (size_t i = 0; i < modules.size(); ++i) {
    modules[i].manifest = &manifest.modules[i];
    add_kernels(modules[i]);
  }
  for (const PlannedPool& pool : manifest.pools)
    pools.push_back({sizeof(cubinet_gpu), pool.name.c_str(), pool.sm,
                     pool.driver.empty() ? nullptr : pool.driver.c_str()});
}

cubinet_bundle::~cubinet_bundle() {
  const std::unique_ptr<Machine> connected(machine_);
  // Errors are dropped: at process exit, the driver may have gone first.
  for (const OpenModule& module : modules) {
    for (const LoadedImage& loaded : module.images) {
      if (loaded.library) connected->driver().cuLibraryUnload(loaded.library);
      if (loaded.module) connected->unload(loaded.module, loaded.context_id);
    }
  }
}

void cubinet_bundle::add_kernels(OpenModule& module) {
  std::map<std::string_view, cubinet_kernel*> by_symbol;
  for (const Variant& variant : module.manifest->variants) {
    for (const Image& image : variant.images) {
      for (const Kernel& each : image.kernels) {
        cubinet_kernel*& kernel = by_symbol[each.symbol];
        if (!kernel) {
          kernel = kernels.emplace_back(std::make_unique<cubinet_kernel>()).get();
          kernel->bundle = this;
          kernel->module = &module;
          kernel->names = &each;
        }
        kernel->choices.emplace_front(variant, image, each);
      }
    }
  }
}

Machine& cubinet_bundle::connect() {
  const std::scoped_lock lock(mutex);
  if (!machine_) machine_ = new Machine;
  return *machine_;
}
