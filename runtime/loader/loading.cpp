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
std::string jit_log_of(const Library& library) {
  std::string log = library.jit_log.substr(0, library.jit_log.find('\0'));
  std::ranges::replace(log, '\n', ' ');
  log.erase(log.find_last_not_of(' ') + 1);
  return log.empty() ? log : ": " + log;
}

// One kernel's search on one GPU. The caller holds the module's mutex.
class Search {
 public:
  Search(cubinet_kernel& kernel, const Machine& machine, int device, Slot& slot)
      : kernel_(kernel),
        module_(*kernel.module),
        driver_(machine.driver()),
        gpu_(machine.gpus()[device]),
        device_(device),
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

  Library& library_for(const Image& image) {
    for (Library& library : module_.libraries)
      if (library.image == &image) return library;
    Library& library = module_.libraries.emplace_front();
    library.image = &image;
    return library;
  }

  // The driver copies the image, and so needs nothing of the bundle afterwards.
  cu::Result hand_to_driver(Library& library) const {
    ExpandedFatbin scratch;
    const void* fatbin = kernel_.bundle->storage->fatbin(*library.image, scratch);
    const bool is_ptx = library.image->traits.target.kind == ImageKind::ptx;
    if (is_ptx) {
      library.jit_log.assign(jit_log_size, '\0');
      library.jit_values[0] = library.jit_log.data();
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers
      library.jit_values[1] = reinterpret_cast<void*>(jit_log_size);
    }
    cu::Library handle = nullptr;
    const cu::Result result = driver_.cuLibraryLoadData(
        &handle, fatbin, is_ptx ? library.jit_options : nullptr,
        is_ptx ? library.jit_values : nullptr, is_ptx ? 2 : 0, nullptr, nullptr, 0);
    if (result == cu::success) library.handle = handle;
    return result;
  }

  Attempt try_to_load(const Candidate& candidate) {
    Library& library = library_for(*candidate.image);
    cu::Function function = nullptr;
    cu::Result result = library.handle ? cu::success : hand_to_driver(library);
    slot_.library = library.handle;
    if (result == cu::success)
      result =
          driver_.cuLibraryGetKernel(&slot_.handle, library.handle, kernel_.names->symbol.c_str());
    if (result == cu::success) result = driver_.cuKernelGetFunction(&function, slot_.handle);

    Attempt attempt{candidate.variant, candidate.image, device_, result};
    if (is_about_the_image(result))
      attempt.reason = driver_.describe(result) + jit_log_of(library);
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

// Asking for all that the GPU has makes this the only call, so threads cannot undo each other's.
void raise_shared_memory(const Placement& placed, size_t dynamic_bytes) {
  const DriverApi& driver = placed.machine.driver();
  const auto check = [&](cu::Result result) {
    driver.check(result, {"cannot opt in to large shared memory for ", placed.label()});
  };
  int fixed = 0;
  check(driver.cuKernelGetAttribute(&fixed, cu::KernelAttribute::static_shared_memory,
                                    placed.slot.handle, placed.device));
  const int most = std::max(0, static_cast<int>(placed.gpu().device.shared_memory) - fixed);
  if (std::cmp_greater(dynamic_bytes, most))
    fail(CUBINET_ERROR_BAD_LAUNCH,
         {"cannot launch ", placed.label(), " with ", number(dynamic_bytes),
          " bytes of dynamic shared memory"},
         {"use at most ", number(most), ", which is what this GPU leaves beside the kernel's ",
          number(fixed), " static bytes"});
  check(driver.cuKernelSetAttribute(cu::KernelAttribute::max_dynamic_shared_memory, most,
                                    placed.slot.handle, placed.device));
  placed.slot.shared_memory_allowed = most;
}

void lift_cluster_limit(const Placement& placed) {
  const DriverApi& driver = placed.machine.driver();
  driver.check(driver.cuKernelSetAttribute(cu::KernelAttribute::non_portable_cluster_size, 1,
                                           placed.slot.handle, placed.device),
               {"cannot opt in to large clusters for ", placed.label()});
  placed.slot.large_clusters_allowed = true;
}

// With no answer the kernel is taken for an ordinary one, and the driver judges the launch.
bool needs_cluster_size(const Placement& placed) {
  int must_be_set = 0;
  if (has_clusters(placed.gpu().device.sm))
    placed.machine.driver().cuKernelGetAttribute(&must_be_set,
                                                 cu::KernelAttribute::cluster_size_must_be_set,
                                                 placed.slot.handle, placed.device);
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
  const auto [device, context] = machine.destination_of(stream);
  const LoadingScope scope(machine, stream);
  machine.remember_primary_context(device);

  const std::scoped_lock lock(kernel.module->mutex);
  if (!kernel.owned_slots) {
    kernel.owned_slots = std::make_unique<Slot[]>(machine.gpus().size());
    kernel.slots = kernel.owned_slots.get();
  }
  Slot& slot = kernel.owned_slots[device];
  if (const Choice* choice = slot.choice)
    return {kernel, machine, stream, device, context, slot, *choice};

  const Placement placed{
      kernel, machine, stream, device, context, slot, Search(kernel, machine, device, slot).run()};
  allow_declared_needs(placed);
  slot.needs_cluster_size = needs_cluster_size(placed);
  slot.choice = &placed.choice;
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
  cu::Result result = driver.cuLibraryGetGlobal(&address, &size, placed.slot.library, symbol);
  if (result == cu::not_found)
    result = driver.cuLibraryGetManaged(&address, &size, placed.slot.library, symbol);
  driver.check(result, {"cannot find variable `", variable.name, "` for ", placed.label()});
  return address;
}

}  // namespace cubinet::loader
