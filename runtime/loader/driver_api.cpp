#include "loader/driver_api.h"

#include <dlfcn.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/driver.h"

namespace cubinet::loader {
namespace {

constexpr int pinned_version = 12000;
constexpr const char* soname = "libcuda.so.1";

// Never closed: the driver does not survive being unloaded.
void* open_library() {
  if (void* library = dlopen(soname, RTLD_NOW | RTLD_LOCAL)) return library;
  const char* reason = dlerror();
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  std::string message = join({"there is no NVIDIA driver: ", reason ? reason : soname});
  add_line(message, "note",
           {"looked in the program's run path, LD_LIBRARY_PATH (",
            search_path && *search_path != '\0' ? search_path : "not set",
            "), /etc/ld.so.cache and the system's library folders"});
  add_line(message, "help",
           {"install the NVIDIA driver; in a container, pass the GPU in (`--gpus all`)"});
  throw Failure{CUBINET_ERROR_NO_DRIVER, std::move(message)};
}

std::string path_of(void* symbol) {
  Dl_info info{};
  return dladdr(symbol, &info) != 0 && info.dli_fname ? info.dli_fname : soname;
}

[[noreturn]] void fail_as_incomplete(std::string_view path, std::string_view missing) {
  fail(CUBINET_ERROR_NO_DRIVER, {"`", path, "` is not an NVIDIA driver: it lacks ", missing},
       {"remove it from the library path, or reinstall the driver"});
}

using Lookup = cu::Result (*)(const char*, void**, int, uint64_t, int*);

// Null if the driver has no such entry point.
void* resolve(Lookup look_up, const char* name) {
  constexpr uint64_t legacy_stream = 1;
  void* address = nullptr;
  int outcome = 0;
  const cu::Result result = look_up(name, &address, pinned_version, legacy_stream, &outcome);
  return result == cu::success ? address : nullptr;
}

// A loop over one string of names is much smaller than a call for each.
EntryPoints resolve_entry_points(Lookup look_up, std::string_view path) {
#define CUBINET_NAME(name, ...) #name "\0"
  // NOLINTNEXTLINE(bugprone-string-literal-with-embedded-nul): that ends each name
  const char* name = CUBINET_DRIVER_ENTRY_POINTS(CUBINET_NAME);
#undef CUBINET_NAME
  std::array<void*, sizeof(EntryPoints) / sizeof(void*)> addresses{};
  for (void*& address : addresses) {
    address = resolve(look_up, name);
    if (!address) fail_as_incomplete(path, name);
    name += std::strlen(name) + 1;
  }
  return std::bit_cast<EntryPoints>(addresses);
}

void check_start(const DriverApi& driver, cu::Result result) {
  const std::string_view path = driver.path;
  const std::string error = driver.describe(result);
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  switch (result) {
    case cu::success:
      return;
    case cu::stub_library:
      fail(CUBINET_ERROR_STUB_DRIVER,
           {"`", path, "` is the CUDA toolkit's link stub, not a driver"},
           {"take its folder out of LD_LIBRARY_PATH and the program's run path"}, result);
    case cu::no_device:
      fail(CUBINET_ERROR_NO_DEVICE,
           {"the driver (CUDA ", to_string(Driver::from_api_version(driver.cuda).cuda), ", `", path,
            "`) finds no GPU"},
           {visible ? join({"CUDA_VISIBLE_DEVICES is `", visible, "`; if that is right, "}) : "",
            "see that `nvidia-smi` lists one; in a container, pass it in (`--gpus all`)"},
           result);
    case cu::system_driver_mismatch:
      fail(CUBINET_ERROR_DRIVER_MISMATCH,
           {"`", path, "` and the NVIDIA kernel module come from different drivers: ", error},
           {"reboot if the driver was upgraded; otherwise take the stale libcuda.so.1, such as "
            "a cuda-compat package's, off the library path"},
           result);
    case cu::compat_not_supported_on_device:
      fail(CUBINET_ERROR_DRIVER_MISMATCH,
           {"`", path, "` is a forward-compatibility driver, which this GPU cannot use: ", error},
           {"take the cuda-compat folder off the library path, or upgrade the host's driver"},
           result);
    default:
      throw driver.failure(result, {"the driver `", path, "` did not start"});
  }
}

std::string_view remedy(cu::Result result) {
  if (result == cu::illegal_address || result == cu::launch_timeout ||
      result == cu::device_assert ||
      (result >= cu::hardware_stack_error && result <= cu::launch_failed))
    return "an earlier kernel faulted, and its context stays unusable; find it with "
           "compute-sanitizer, and restart the process";
  switch (result) {
    case cu::out_of_memory:
      return "free some GPU memory and call again";
    case cu::not_initialized:
      return "a forked child cannot use its parent's driver; fork first, or spawn the process";
    case cu::invalid_context:
    case cu::context_is_destroyed:
      return "make a live context current, as cudaSetDevice does, and use a stream made in one";
    case cu::system_not_ready:
      return "start the driver's daemons, typically nvidia-fabricmanager";
    default:
      return "NVIDIA's driver API reference describes this error under CUresult";
  }
}

}  // namespace

Failure too_old(std::string_view driver) {
  std::string message = join({driver, " is too old for cubinet's loader"});
  add_line(message, "help", {"install ", describe_driver_for(oldest_cuda), " or later"});
  return {CUBINET_ERROR_DRIVER_TOO_OLD, std::move(message)};
}

DriverApi::DriverApi() {
  void* library = open_library();
  void* get_version = dlsym(library, "cuDriverGetVersion");
  if (!get_version) fail_as_incomplete(soname, "cuDriverGetVersion");
  path = path_of(get_version);
  check_start(*this, reinterpret_cast<cu::Result (*)(int*)>(get_version)(&cuda));
  if (const Driver level = Driver::from_api_version(cuda); level.cuda < oldest_cuda)
    throw too_old(join({cubinet::describe(level), " (`", path, "`)"}));

  const auto look_up = reinterpret_cast<Lookup>(dlsym(library, "cuGetProcAddress_v2"));
  if (!look_up) fail_as_incomplete(path, "cuGetProcAddress_v2");
  static_cast<EntryPoints&>(*this) = resolve_entry_points(look_up, path);
  cuTensorMapEncodeTiled = reinterpret_cast<decltype(cuTensorMapEncodeTiled)>(
      resolve(look_up, "cuTensorMapEncodeTiled"));

  check_start(*this, cuInit(0));
  check_start(*this, cuDeviceGetCount(&gpu_count));
  if (gpu_count <= 0) check_start(*this, cu::no_device);
}

std::string DriverApi::describe(cu::Result result) const {
  const char* name = nullptr;
  if (cuGetErrorName) cuGetErrorName(result, &name);
  return join({name ? name : "CUDA error", " (", number(result), ")"});
}

Failure DriverApi::failure(cu::Result result, Words problem) const {
  std::string message = join({join(problem), ": ", describe(result)});
  add_line(message, "help", {remedy(result)});
  return {result == cu::out_of_memory ? CUBINET_ERROR_OUT_OF_MEMORY : CUBINET_ERROR_DRIVER,
          std::move(message), result};
}

void DriverApi::check(cu::Result result, Words problem) const {
  if (result != cu::success) throw failure(result, problem);
}

}  // namespace cubinet::loader
