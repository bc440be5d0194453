// The C ABI: checks what the caller gave, calls the loader, and lets no exception out.
#include <cubinet/cubinet.h>
#include <cxxabi.h>

#include <algorithm>
#include <cstring>

#include "loader/launch.h"
#include "loader/loading.h"
#include "loader/log.h"
#include "loader/names.h"
#include "loader/prediction.h"
#include "loader/search_path.h"
#include "loader/startup.h"
#include "loader/tensor_map.h"

using namespace cubinet::loader;

namespace {

template <typename Body>
cubinet_status guarded(const Body& body) {
  try {
    body();
    return CUBINET_OK;
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // pthread_cancel, which aborts the process if it is stopped
#endif
  } catch (...) {
    return record_current_exception();
  }
}

[[noreturn]] void refuse_null(const char* name) {
  fail(CUBINET_ERROR_INVALID_ARGUMENT, {"`", name, "` is null"},
       {"see whether the call that should have given it failed"});
}

template <typename T>
T* required(T* pointer, const char* name) {
  if (!pointer) refuse_null(name);
  return pointer;
}

// A caller built against a later header may pass a longer struct, if it uses none of the additions.
void check_other_size(const void* given, size_t size, size_t ours, const char* name) {
  if (size < ours)
    fail(CUBINET_ERROR_INVALID_ARGUMENT, {"`", name, "->struct_size` is ", number(size)},
         {"set it to the size of the struct"});
  const char* bytes = static_cast<const char*>(given);
  if (std::any_of(bytes + ours, bytes + size, [](char byte) { return byte != 0; }))
    fail(CUBINET_ERROR_INVALID_ARGUMENT,
         {"`", name, "` uses members that cubinet " CUBINET_RELEASE " does not have"},
         {"upgrade the cubinet runtime"});
}

template <typename T>
const T& sized(const T* given, const char* name) {
  if (required(given, name)->struct_size != sizeof(T))
    check_other_size(given, given->struct_size, sizeof(T), name);
  return *given;
}

// `multiprocessors` came later and is never read, so a caller's struct may end before it.
const cubinet_gpu& sized(const cubinet_gpu* given, const char* name) {
  const bool is_older =
      required(given, name)->struct_size == offsetof(cubinet_gpu, multiprocessors);
  return is_older ? *given : sized<cubinet_gpu>(given, name);
}

template <typename T>
void give(T* out, std::type_identity_t<T> value) {
  if (out) *out = value;
}

template <typename MakeStorage>
cubinet_status open_bundle(cubinet_bundle** out_bundle, const MakeStorage& make_storage) {
  return guarded([&] {
    *required(out_bundle, "out_bundle") = nullptr;
    *out_bundle = new cubinet_bundle(make_storage());
  });
}

std::string_view bytes_at(const void* address, size_t size, const char* name) {
  if (size != 0) required(address, name);
  return {static_cast<const char*>(address), size};
}

const char* keep_reason(std::string_view text) {
  static const ThreadText why;
  return why.set(text);
}

template <typename Ask>
cubinet_status answer(cubinet_verdict* out_verdict, const char** out_why, const Ask& ask) {
  Answer given;
  const cubinet_status status = guarded([&] {
    given = ask();
    if (given.account.status != CUBINET_OK) throw std::move(given.account);
  });
  // The statuses from here on are about the machine, and those before about the call.
  give(out_verdict, status >= CUBINET_ERROR_NO_DRIVER ? CUBINET_VERDICT_FAILS : given.verdict);
  give(out_why, keep_reason(status == CUBINET_OK ? given.account.message.c_str() : last_message()));
  return status;
}

}  // namespace

const char* cubinet_status_name(cubinet_status status) { return status_name(status); }
const char* cubinet_last_error() { return last_message(); }
int cubinet_last_driver_error() { return last_driver_error(); }
const char* cubinet_version() { return CUBINET_RELEASE; }
void cubinet_set_log(cubinet_log_callback callback, void* user) { set_log(callback, user); }

cubinet_status cubinet_bundle_open_file(const char* path, cubinet_bundle** out_bundle) {
  return open_bundle(out_bundle, [&] { return std::make_unique<Storage>(required(path, "path")); });
}

cubinet_status cubinet_bundle_open_memory(const void* bytes, size_t size,
                                          cubinet_bundle** out_bundle) {
  return open_bundle(out_bundle,
                     [&] { return std::make_unique<Storage>(bytes_at(bytes, size, "bytes")); });
}

cubinet_status cubinet_bundle_open_embedded(const cubinet_embedded* embedded,
                                            cubinet_bundle** out_bundle) {
  return open_bundle(out_bundle, [&] {
    const auto [head, head_size, payload, payload_size] = *required(embedded, "embedded");
    return std::make_unique<Storage>(bytes_at(head, head_size, "embedded->head"),
                                     bytes_at(payload, payload_size, "embedded->payload"));
  });
}

void cubinet_set_decoder(cubinet_decoder_function decoder) { set_decoder(decoder); }

void cubinet_bundle_close(cubinet_bundle* bundle) { delete bundle; }

const char* cubinet_bundle_name(const cubinet_bundle* bundle) {
  return bundle ? bundle->storage->manifest().name.c_str() : "";
}

cubinet_status cubinet_bundle_find_kernel(const cubinet_bundle* bundle, const char* module_name,
                                          const char* name, cubinet_kernel** out_kernel) {
  return guarded([&] {
    *required(out_kernel, "out_kernel") = nullptr;
    *out_kernel = &find_kernel(*required(bundle, "bundle"), module_name, required(name, "name"));
  });
}

cubinet_kernel* cubinet_bundle_kernel(const cubinet_bundle* bundle, size_t index) {
  return bundle && index < bundle->kernels.size() ? bundle->kernels[index].get() : nullptr;
}

const char* cubinet_kernel_name(const cubinet_kernel* kernel) {
  return kernel ? kernel->names->name.c_str() : "";
}

const char* cubinet_kernel_symbol(const cubinet_kernel* kernel) {
  return kernel ? kernel->names->symbol.c_str() : "";
}

const char* cubinet_kernel_module(const cubinet_kernel* kernel) {
  return kernel ? kernel->module->manifest->name.c_str() : "";
}

const char* cubinet_kernel_parameter(const cubinet_kernel* kernel, size_t index, size_t* out_size) {
  const bool exists = kernel != nullptr && index < kernel->names->parameters.size();
  give(out_size, exists ? kernel->names->parameters[index].size : 0);
  return exists ? kernel->type_of_parameter(index) : nullptr;
}

cubinet_status cubinet_kernel_launch(cubinet_kernel* kernel, const cubinet_launch* launch,
                                     const void* const* arguments, const size_t* sizes,
                                     size_t count) {
  return guarded([&] {
    const cubinet_launch& request = sized(launch, "launch");
    if (request.attribute_count != 0) required(request.attributes, "launch->attributes");
    if (count != 0) {
      required(arguments, "arguments");
      required(sizes, "sizes");
    }
    cubinet::loader::launch(*required(kernel, "kernel"), request, arguments, sizes, count);
  });
}

cubinet_status cubinet_kernel_load(cubinet_kernel* kernel, CUstream_st* stream,
                                   const cubinet_choice** out_choice) {
  return guarded([&] {
    give(out_choice, nullptr);
    give(out_choice, &place(*required(kernel, "kernel"), stream).choice.facts);
  });
}

cubinet_status cubinet_bundle_stream_device(cubinet_bundle* bundle, CUstream_st* stream,
                                            int* out_device) {
  return guarded([&] {
    *required(out_device, "out_device") = CUBINET_ANY_DEVICE;
    *out_device = required(bundle, "bundle")->machine().device_of(stream);
  });
}

cubinet_status cubinet_kernel_variable(cubinet_kernel* kernel, CUstream_st* stream,
                                       const char* name, void** out_address, size_t* out_size) {
  return guarded([&] {
    give(out_address, nullptr);
    give(out_size, 0);
    required(name, "name");
    const Placement placed = place(*required(kernel, "kernel"), stream);
    const cubinet::Variable& variable = find_variable(*kernel, placed.choice, name);
    give(out_address, address_of(placed, variable));
    give(out_size, variable.size);
  });
}

cubinet_status cubinet_kernel_handles(cubinet_kernel* kernel, CUstream_st* stream,
                                      CUlib_st** out_library, CUkern_st** out_kernel,
                                      CUfunc_st** out_function) {
  return guarded([&] {
    give(out_library, nullptr);
    give(out_kernel, nullptr);
    give(out_function, nullptr);
    const Placement placed = place(*required(kernel, "kernel"), stream);
    if (out_function) *out_function = function_of(placed);
    give(out_library, placed.slot.library);
    give(out_kernel, placed.slot.handle);
  });
}

cubinet_status cubinet_bundle_tensor_map(cubinet_bundle* bundle, CUstream_st* stream,
                                         const cubinet_tiled_tensor* tensor,
                                         cubinet_tensor_map* out_map) {
  return guarded([&] {
    // Through a copy, since neither malloc nor CUDA 12's type gives a map its alignment.
    void* const to = required(out_map, "out_map");
    cubinet_tensor_map map{};
    std::memcpy(to, &map, sizeof map);
    const cubinet_tiled_tensor& request = sized(tensor, "tensor");
    encode_tensor_map(required(bundle, "bundle")->machine(), stream, request, map);
    std::memcpy(to, &map, sizeof map);
  });
}

const cubinet_gpu* cubinet_bundle_pool(const cubinet_bundle* bundle, size_t index) {
  return bundle && index < bundle->pools.size() ? &bundle->pools[index] : nullptr;
}

cubinet_status cubinet_kernel_predict(const cubinet_kernel* kernel, const cubinet_gpu* gpu,
                                      const cubinet_choice** out_choice,
                                      cubinet_verdict* out_verdict, const char** out_why) {
  return guarded([&] {
    give(out_choice, nullptr);
    give(out_verdict, CUBINET_VERDICT_FAILS);
    give(out_why, "");
    Prediction prediction = predict(*required(kernel, "kernel"), sized(gpu, "gpu"));
    give(out_why, keep_reason(prediction.account.message));
    if (!prediction.choice) throw std::move(prediction.account);
    give(out_choice, &prediction.choice->facts);
    give(out_verdict, prediction.verdict);
  });
}

cubinet_status cubinet_bundle_ranked_gpu(cubinet_bundle* bundle, size_t rank,
                                         const cubinet_ranked_gpu** out_gpu) {
  return guarded([&] {
    *required(out_gpu, "out_gpu") = nullptr;
    *out_gpu = ranked_gpu(*required(bundle, "bundle"), rank);
  });
}

cubinet_status cubinet_bundle_search(const char* name, const char* search_path, int device,
                                     cubinet_bundle** out_bundle) {
  return open_bundle(out_bundle,
                     [&] { return search_bundle(required(name, "name"), search_path, device); });
}

const char* cubinet_bundle_path(const cubinet_bundle* bundle) {
  return bundle ? bundle->storage->path() : "";
}

cubinet_status cubinet_check_process(int device, cubinet_verdict* out_verdict,
                                     const char** out_why) {
  return answer(out_verdict, out_why, [&] { return check_process(device); });
}

cubinet_status cubinet_check_source(const char* target, const char* source, int device,
                                    cubinet_verdict* out_verdict, const char** out_why) {
  return answer(out_verdict, out_why,
                [&] { return check_source(target, required(source, "source"), device); });
}
