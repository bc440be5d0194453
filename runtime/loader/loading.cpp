#include "loader/loading.h"

#include <algorithm>
#include <utility>

#include "core/gpu.h"
#include "loader/diagnosis.h"
#include "loader/log.h"

namespace cubinet::loader {
namespace {

constexpr size_t default_shared_memory = 48 * 1024;
constexpr size_t jit_log_size = 2048;

bool is_about_the_image(cu::Result result) {
  constexpr cu::Result results[] = {cu::invalid_image,
                                    cu::no_binary_for_gpu,
                                    cu::invalid_ptx,
                                    cu::jit_compiler_not_found,
                                    cu::unsupported_ptx_version,
                                    cu::jit_compilation_disabled,
                                    cu::unsupported_device_side_sync,
                                    cu::invalid_source,
                                    cu::symbol_not_resolved,
                                    cu::not_found,
                                    cu::not_supported};
  return std::ranges::count(results, result) != 0;
}

// The driver's log on one line.
std::string jit_log_of(const LoadedImage& loaded) {
  std::string log = loaded.jit_log.substr(0, loaded.jit_log.find('\0'));
  std::ranges::replace(log, '\n', ' ');
  log.erase(log.find_last_not_of(' ') + 1);
  return log.empty() ? log : ": " + log;
}

// One kernel's search on one GPU. The caller holds the module's mutex.
class Search {
 public:
  Search(cubinet_kernel& kernel, const Machine& machine, Slot& slot)
      : kernel_(kernel),
        module_(*kernel.module),
        driver_(machine.driver()),
        uses_modules_(machine.uses_modules()),
        gpu_(machine.gpus()[slot.device]),
        device_(slot.device),
        slot_(slot) {}

  const Choice& run() {
    Diagnosis diagnosis(kernel_, gpu_.label, gpu_.device);
    const auto ranked = rank_images(*module_.manifest, kernel_.names->symbol, gpu_.device);
    for (const Candidate& candidate : ranked) {
      const Image* in_use = image_in_use(*candidate.variant);
      if (candidate.judgement.fit == Fit::no) {
        diagnosis.add_judged(candidate);
      } else if (const Attempt* earlier = rejection_of(*candidate.image)) {
        diagnosis.add_rejected(candidate, *earlier);
      } else if (in_use && in_use != candidate.image) {
        diagnosis.add_passed_over(candidate, *in_use);
      } else {
        const Attempt attempt = try_to_load(candidate);
        // An image that serves other kernels stays as it is, whatever came of this one.
        if (!in_use) module_.attempts.push_front(attempt);
        if (attempt.result == cu::success) {
          write_log(CUBINET_LOG_INFO, diagnosis.success(candidate));
          return kernel_.choice_of(*candidate.kernel);
        }
        warn_of(attempt);
        diagnosis.add_rejected(candidate, attempt);
      }
    }
    throw diagnosis.failure();
  }

 private:
  const Image* image_in_use(const Variant& variant) const {
    for (const Attempt& attempt : module_.attempts)
      if (attempt.device == device_ && attempt.variant == &variant && attempt.result == cu::success)
        return attempt.image;
    return nullptr;
  }

  const Attempt* rejection_of(const Image& image) const {
    for (const Attempt& attempt : module_.attempts)
      if (attempt.device == device_ && attempt.image == &image && attempt.result != cu::success)
        return &attempt;
    return nullptr;
  }

  LoadedImage& entry_for(const Image& image) {
    const uint64_t context_id = uses_modules_ ? slot_.key : 0;
    for (LoadedImage& loaded : module_.images)
      if (loaded.image == &image && loaded.context_id == context_id) return loaded;
    LoadedImage& loaded = module_.images.emplace_front();
    loaded.image = &image;
    loaded.context_id = context_id;
    return loaded;
  }

  // The driver copies the image, and so needs nothing of the bundle afterwards.
  cu::Result hand_to_driver(LoadedImage& loaded) const {
    if (loaded.library != nullptr || loaded.module != nullptr) return cu::success;
    ExpandedFatbin scratch;
    const void* fatbin = kernel_.bundle->storage->fatbin(*loaded.image, scratch);
    const bool is_ptx = loaded.image->traits.target.kind == ImageKind::ptx;
    if (is_ptx) {
      loaded.jit_log.assign(jit_log_size, '\0');
      loaded.jit_values[0] = loaded.jit_log.data();
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers
      loaded.jit_values[1] = reinterpret_cast<void*>(jit_log_size);
    }
    cu::JitOption* options = is_ptx ? loaded.jit_options : nullptr;
    void** values = is_ptx ? loaded.jit_values : nullptr;
    const unsigned count = is_ptx ? 2 : 0;
    cu::Library library = nullptr;
    cu::Module module = nullptr;
    const cu::Result result =
        uses_modules_ ? driver_.cuModuleLoadDataEx(&module, fatbin, count, options, values)
                      : driver_.cuLibraryLoadData(&library, fatbin, options, values, count, nullptr,
                                                  nullptr, 0);
    if (result == cu::success) {
      loaded.library = library;
      loaded.module = module;
    }
    return result;
  }

  cu::Result find_function(const LoadedImage& loaded) {
    const char* symbol = kernel_.names->symbol.c_str();
    slot_.library = loaded.library;
    slot_.module = loaded.module;
    if (uses_modules_) return driver_.cuModuleGetFunction(&slot_.launched, slot_.module, symbol);
    const cu::Result result = driver_.cuLibraryGetKernel(&slot_.handle, slot_.library, symbol);
    slot_.launched = reinterpret_cast<cu::Function>(slot_.handle);
    cu::Function function = nullptr;
    return result == cu::success ? driver_.cuKernelGetFunction(&function, slot_.handle) : result;
  }

  Attempt try_to_load(const Candidate& candidate) {
    LoadedImage& loaded = entry_for(*candidate.image);
    cu::Result result = hand_to_driver(loaded);
    if (result == cu::success) result = find_function(loaded);

    Attempt attempt{candidate.variant, candidate.image, device_, result};
    if (is_about_the_image(result))
      attempt.reason = driver_.describe(result) + jit_log_of(loaded);
    else
      driver_.check(result, {"cannot load the ", to_string(candidate.image->traits.target),
                             " image of ", kernel_.label(), " on ", gpu_.label});
    return attempt;
  }

  void warn_of(const Attempt& attempt) const {
    write_log(
        CUBINET_LOG_WARNING,
        join({"the driver rejected the ", to_string(attempt.image->traits.target), " image of ",
              kernel_.label(), " on ", gpu_.label, " with ", describe(gpu_.device.driver), ": ",
              attempt.reason, "; trying the next image, if there is one"}));
  }

  cubinet_kernel& kernel_;
  OpenModule& module_;
  const DriverApi& driver_;
  bool uses_modules_;
  const LocalGpu& gpu_;
  int device_;
  Slot& slot_;
};

Machine& machine_for(const cubinet_kernel& kernel) {
  try {
    return kernel.bundle->machine();
  } catch (Failure& failure) {
    failure.message = "cannot load " + kernel.label() + ": " + failure.message;
    throw;
  }
}

cu::Result get_attribute(const Placement& placed, cu::KernelAttribute which, int* out) {
  const DriverApi& driver = placed.machine.driver();
  const Slot& slot = placed.slot;
  return slot.module ? driver.cuFuncGetAttribute(out, which, slot.launched)
                     : driver.cuKernelGetAttribute(out, which, slot.handle, slot.device);
}

cu::Result set_attribute(const Placement& placed, cu::KernelAttribute which, int value) {
  const DriverApi& driver = placed.machine.driver();
  const Slot& slot = placed.slot;
  return slot.module ? driver.cuFuncSetAttribute(slot.launched, which, value)
                     : driver.cuKernelSetAttribute(which, value, slot.handle, slot.device);
}

// Asking for all that the GPU has makes this the only call, so threads cannot undo each other's.
void raise_shared_memory(const Placement& placed, size_t dynamic_bytes) {
  const DriverApi& driver = placed.machine.driver();
  const auto check = [&](cu::Result result) {
    driver.check(result, {"cannot opt in to large shared memory for ", placed.label()});
  };
  int fixed = 0;
  check(get_attribute(placed, cu::KernelAttribute::static_shared_memory, &fixed));
  const int most = std::max(0, static_cast<int>(placed.gpu().device.shared_memory) - fixed);
  if (std::cmp_greater(dynamic_bytes, most))
    fail(CUBINET_ERROR_BAD_LAUNCH,
         {"cannot launch ", placed.label(), " with ", number(dynamic_bytes),
          " bytes of dynamic shared memory"},
         {"use at most ", number(most), ", which is what this GPU leaves beside the kernel's ",
          number(fixed), " static bytes"});
  check(set_attribute(placed, cu::KernelAttribute::max_dynamic_shared_memory, most));
  placed.slot.shared_memory_allowed = most;
}

void lift_cluster_limit(const Placement& placed) {
  const DriverApi& driver = placed.machine.driver();
  driver.check(set_attribute(placed, cu::KernelAttribute::non_portable_cluster_size, 1),
               {"cannot opt in to large clusters for ", placed.label()});
  placed.slot.large_clusters_allowed = true;
}

// With no answer the kernel is taken for an ordinary one, and the driver judges the launch.
bool needs_cluster_size(const Placement& placed) {
  int must_be_set = 0;
  if (has_clusters(placed.gpu().device.sm))
    get_attribute(placed, cu::KernelAttribute::cluster_size_must_be_set, &must_be_set);
  return must_be_set != 0;
}

// Done at load, so that the raw handles can be launched as the variant declares.
void allow_declared_needs(const Placement& placed) {
  const cubinet_choice& facts = placed.choice.facts;
  placed.slot.shared_memory_allowed =
      default_shared_memory - std::min<size_t>(facts.static_shared_memory, default_shared_memory);
  if (facts.dynamic_shared_memory > placed.slot.shared_memory_allowed)
    raise_shared_memory(placed, facts.dynamic_shared_memory);
  if (volume(facts.cluster) > largest_portable_cluster) lift_cluster_limit(placed);
}

}  // namespace

std::string Placement::label() const {
  return join({kernel.label(), " (", choice.target, " of `", choice.facts.source, "`) on ",
               gpu().label, " with ", describe(gpu().device.driver)});
}

Placement load(cubinet_kernel& kernel, cu::Stream stream) {
  Machine& machine = machine_for(kernel);
  const int device = machine.device_of(stream);
  const LoadingScope scope(machine, stream);
  machine.remember_primary_context(device);
  const Destination to = machine.destination_of(stream);

  const std::scoped_lock lock(kernel.module->mutex);
  if (Slot* slot = find_slot(kernel.slots, to.key))
    return {kernel, machine, stream, to.context, *slot, *slot->choice};

  auto slot = std::make_unique<Slot>();
  slot->next = kernel.slots;
  slot->key = to.key;
  slot->device = device;
  slot->choice = &Search(kernel, machine, *slot).run();
  const Placement placed{kernel, machine, stream, to.context, *slot, *slot->choice};
  allow_declared_needs(placed);
  slot->needs_cluster_size = needs_cluster_size(placed);
  kernel.slots = slot.release();
  return placed;
}

void allow_shared_memory(const Placement& placed, size_t dynamic_bytes) {
  const LoadingScope scope(placed.machine, placed.stream);
  raise_shared_memory(placed, dynamic_bytes);
}

void allow_large_clusters(const Placement& placed) {
  const LoadingScope scope(placed.machine, placed.stream);
  lift_cluster_limit(placed);
}

cu::Function function_of(const Placement& placed) {
  if (placed.slot.module) return placed.slot.launched;
  const LoadingScope scope(placed.machine, placed.stream);
  const DriverApi& driver = placed.machine.driver();
  cu::Function function = nullptr;
  driver.check(driver.cuKernelGetFunction(&function, placed.slot.handle),
               {"cannot load ", placed.label()});
  return function;
}

void* address_of(const Placement& placed, const Variable& variable) {
  const LoadingScope scope(placed.machine, placed.stream);
  const DriverApi& driver = placed.machine.driver();
  void* address = nullptr;
  size_t size = 0;
  const char* symbol = variable.symbol.c_str();
  const Slot& slot = placed.slot;
  cu::Result result = slot.module
                          ? driver.cuModuleGetGlobal(&address, &size, slot.module, symbol)
                          : driver.cuLibraryGetGlobal(&address, &size, slot.library, symbol);
  if (result == cu::not_found && slot.library != nullptr)
    result = driver.cuLibraryGetManaged(&address, &size, slot.library, symbol);
  driver.check(result, {"cannot find variable `", variable.name, "` for ", placed.label()});
  return address;
}

}  // namespace cubinet::loader
