// Libraries and modules: when an image enters a context, and the variables that come with it.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "driver.h"

namespace cubinet::sim {
namespace {

template <typename T>
std::vector<T*> all_live() {
  std::vector<T*> all;
  for (Object* object : driver().root.dependents)
    if (T* each = object_of<T>(object); each && each->alive) all.push_back(each);
  return all;
}

/// Fills in `load` as far as it gets.
Cubin select_code(Library& library, Load& load) {
  Driver& state = driver();
  const int sm = device_at(load.device).gpu.sm;
  try {
    const Target target = library.image->choose(sm, state.machine, state.policy);
    load.kind = target.is_cubin ? ImageKind::cubin : ImageKind::ptx;
    load.target = target.name();
    const CUresult rejection = state.rejected_targets[load.target];
    require(rejection == CUDA_SUCCESS, rejection);
    return library.image->code(target, sm, state.machine, state.policy);
  } catch (const Failure& failure) {
    if (library.error_log)
      std::snprintf(library.error_log, library.error_log_size, "%s", failure.log.c_str());
    load.result = failure.code;
    record(load);
    throw;
  }
}

CUdeviceptr place(const Variable& variable, int device, Object& owner) {
  const CUdeviceptr address = allocate(variable.size, device, owner);
  char* bytes = static_cast<char*>(host_address(address, variable.size));
  std::fill_n(bytes, variable.size, 0);
  std::ranges::copy(variable.initial_value, bytes);
  return address;
}

/// All contexts share one copy of a managed variable.
CUdeviceptr place_managed(Library& library, const std::string& name, const Variable& variable,
                          int device) {
  CUdeviceptr& address = library.managed_variables[name];
  if (address == 0) address = place(variable, device, library);
  return address;
}

template <typename Map>
auto& named(Map& map, const char* name) {
  const auto found = map.find(&at(name));
  require(found != map.end(), CUDA_ERROR_NOT_FOUND);
  return found->second;
}

void give_variable(CUdeviceptr* out, std::size_t* out_size, CUdeviceptr address, std::size_t size) {
  require(out != nullptr || out_size != nullptr);
  if (out) *out = address;
  if (out_size) *out_size = size;
}

void give_global(CUdeviceptr* out, std::size_t* out_size, Module& module, const char* name) {
  const CUdeviceptr address = named(module.variables, name);
  give_variable(out, out_size, address, module.cubin.variables.at(name).size);
}

struct JitOptions {
  unsigned count = 0;
  const CUjit_option* names = nullptr;
  void* const* values = nullptr;

  void* find(CUjit_option name) const {
    require(count == 0 || (names != nullptr && values != nullptr));
    const CUjit_option* found = std::find(names, names + count, name);
    return found == names + count ? nullptr : values[found - names];
  }
  std::size_t size(CUjit_option name) const {
    return static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(find(name)));
  }
};

void check_load_during_capture() {
  if (driver().machine.loads_disturb_captures) forbid_during_capture();
}

/// Makes a library and loads it into `context`, if there is one, or leaves nothing behind.
Library& open_library(Object& owner, const void* image, bool preserved, const JitOptions& options,
                      Context* context) {
  check_load_during_capture();
  auto& library = create<Library>(owner);
  try {
    library.error_log = static_cast<char*>(options.find(CU_JIT_ERROR_LOG_BUFFER));
    library.error_log_size = options.size(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
    if (library.error_log && library.error_log_size > 0) *library.error_log = '\0';
    auto* info_log = static_cast<char*>(options.find(CU_JIT_INFO_LOG_BUFFER));
    if (info_log && options.size(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) > 0) *info_log = '\0';

    library.image.emplace(image, preserved, driver().machine);
    if (context) module_in(library, *context);
  } catch (...) {
    destroy(library);
    throw;
  }
  return library;
}

CUmodule load_module(const void* image, const JitOptions& options = {}) {
  Context& context = current_context();
  return handle_of(*open_library(context, image, true, options, &context).modules.at(&context));
}

void close_library(Library& library) {
  forbid_during_capture();
  destroy(library);
  library.image.reset();
}

std::map<std::string, Kernel*>& kernels_of(CUlibrary handle) {
  auto& library = live<Library>(handle);
  require(library.eager_refusal == CUDA_SUCCESS, library.eager_refusal);
  if (!library.kernels.empty()) return library.kernels;
  if (driver().devices.size() == 1) code_for(library, 0);
  for (const std::string& name : library.image->kernel_names()) {
    auto& kernel = create<Kernel>(library);
    kernel.library = &library;
    kernel.name = name;
    library.kernels[name] = &kernel;
  }
  return library.kernels;
}

Module* loaded_module(Library& library, Context& context) {
  Module* module = library.modules[&context];
  return module && module->alive ? module : nullptr;
}

/// For a call whose purpose is to load. A launch loads safely even during a capture.
Module& force_load(Library& library) {
  Context& context = current_context();
  if (!loaded_module(library, context)) check_load_during_capture();
  return module_in(library, context);
}

/// `newcomer` is whichever of the two is being made, and does not survive a failure.
void load_if_eager(Library& library, Context& context, Object& newcomer) {
  try {
    if (driver().policy.eager_data) module_in(library, context);
  } catch (const Failure& failure) {
    const EagerRefusal reading =
        driver().devices.size() == 1 ? EagerRefusal::stays_local : driver().machine.eager_refusal;
    if (reading == EagerRefusal::fails_the_lookup) library.eager_refusal = failure.code;
    if (reading != EagerRefusal::fails_the_load) return;
    destroy(newcomer);
    throw;
  }
}

}  // namespace

Cubin code_for(Library& library, int device) {
  Load load{device};
  return select_code(library, load);
}

Module& module_in(Library& library, Context& context) {
  if (Module* module = loaded_module(library, context)) return *module;
  Load load{context.device};
  Cubin cubin = select_code(library, load);

  auto& module = create<Module>(library);
  context.dependents.push_back(&module);
  module.library = &library;
  module.context = &context;
  module.target = load.target;
  module.cubin = std::move(cubin);
  for (const auto& [name, variable] : module.cubin.variables) {
    module.variables[name] = variable.managed ? place_managed(library, name, variable, load.device)
                                              : place(variable, load.device, module);
  }
  record(load);
  return *(library.modules[&context] = &module);
}

Function& function_in(Module& module, const std::string& name) {
  const KernelCode& code = named(module.cubin.kernels, name.c_str());
  Function*& function = module.functions[name];
  if (!function) {
    function = &create<Function>(module);
    function->module = &module;
    function->name = name;
    function->code = &code;
  }
  return *function;
}

void load_eager_libraries(Context& context) {
  for (Library* library : all_live<Library>()) load_if_eager(*library, context, context);
}

extern "C" {

CUresult cuLibraryLoadData(CUlibrary* out, const void* image, CUjit_option* jit_names,
                           void** jit_values, unsigned jit_count, CUlibraryOption* names,
                           void** /*values*/, unsigned count) {
  return call(__func__, [&] {
    require(out != nullptr && (count == 0 || names != nullptr));
    const bool preserved = std::count(names, names + count, CU_LIBRARY_BINARY_IS_PRESERVED) > 0;
    Library& library =
        open_library(driver().root, image, preserved, {jit_count, jit_names, jit_values}, nullptr);
    for (Context* context : all_live<Context>()) load_if_eager(library, *context, library);
    *out = handle_of(library);
  });
}

CUresult cuLibraryUnload(CUlibrary library) {
  return call(__func__, [&] { close_library(live<Library>(library)); });
}

CUresult cuLibraryGetKernel(CUkernel* out, CUlibrary library, const char* name) {
  return call(__func__, [&] { at(out) = handle_of(*named(kernels_of(library), name)); });
}

CUresult cuLibraryGetKernelCount(unsigned* out, CUlibrary library) {
  return call(__func__, [&] { at(out) = kernels_of(library).size(); });
}

CUresult cuLibraryEnumerateKernels(CUkernel* out, unsigned capacity, CUlibrary library) {
  return call(__func__, [&] {
    unsigned count = 0;
    for (const auto& [name, kernel] : kernels_of(library))
      if (count < capacity) (&at(out))[count++] = handle_of(*kernel);
  });
}

CUresult cuLibraryGetModule(CUmodule* out, CUlibrary library) {
  return call(__func__, [&] { at(out) = handle_of(force_load(live<Library>(library))); });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* out, std::size_t* out_size, CUlibrary library,
                            const char* name) {
  return call(__func__,
              [&] { give_global(out, out_size, force_load(live<Library>(library)), name); });
}

CUresult cuLibraryGetManaged(CUdeviceptr* out, std::size_t* out_size, CUlibrary handle,
                             const char* name) {
  return call(__func__, [&] {
    auto& library = live<Library>(handle);
    const int device = current_device_or_first();
    const Cubin cubin = code_for(library, device);
    const Variable& variable = named(cubin.variables, name);
    require(variable.managed, CUDA_ERROR_NOT_FOUND);
    give_variable(out, out_size, place_managed(library, name, variable, device), variable.size);
  });
}

CUresult cuKernelGetFunction(CUfunction* out, CUkernel handle) {
  return call(__func__, [&] {
    const auto& kernel = live<Kernel>(handle);
    at(out) = handle_of(function_in(force_load(*kernel.library), kernel.name));
  });
}

CUresult cuModuleLoadData(CUmodule* out, const void* image) {
  return call(__func__, [&] { at(out) = load_module(image); });
}

CUresult cuModuleLoadFatBinary(CUmodule* out, const void* image) {
  return call(__func__, [&] { at(out) = load_module(image); });
}

CUresult cuModuleLoadDataEx(CUmodule* out, const void* image, unsigned count, CUjit_option* names,
                            void** values) {
  return call(__func__, [&] { at(out) = load_module(image, {count, names, values}); });
}

CUresult cuModuleUnload(CUmodule handle) {
  return call(__func__, [&] {
    const auto& module = live<Module>(handle);
    const bool is_private = std::ranges::count(module.context->dependents, module.library) > 0;
    require(is_private, CUDA_ERROR_NOT_PERMITTED);
    close_library(*module.library);
  });
}

CUresult cuModuleGetFunction(CUfunction* out, CUmodule module, const char* name) {
  return call(__func__, [&] { at(out) = handle_of(function_in(live<Module>(module), &at(name))); });
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* out, std::size_t* out_size, CUmodule module,
                              const char* name) {
  return call(__func__, [&] { give_global(out, out_size, live<Module>(module), name); });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* out) {
  return query(__func__, [&] {
    at(out) = driver().policy.eager ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
  });
}

}  // extern "C"
}  // namespace cubinet::sim
