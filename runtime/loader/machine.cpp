#include "loader/machine.h"

#include <cstdlib>
#include <utility>

namespace cubinet::loader {
namespace {

constexpr std::string_view no_context = "cannot tell which GPU the stream belongs to";
constexpr int first_to_follow_streams = 13000;

void read_gpu(const DriverApi& driver, int ordinal, LocalGpu& gpu) {
  const auto check = [&](cu::Result result) {
    driver.check(result, {"cannot query GPU ", number(ordinal)});
  };
  const auto attribute = [&](cu::DeviceAttribute which) {
    int value = 0;
    check(driver.cuDeviceGetAttribute(&value, which, ordinal));
    return value;
  };
  char name[256] = {};
  check(driver.cuDeviceGetName(name, sizeof name - 1, ordinal));
  gpu.name = name;
  gpu.device = {attribute(cu::DeviceAttribute::major) * 10 + attribute(cu::DeviceAttribute::minor),
                Driver::from_api_version(driver.cuda), variable_disabling_jit() == nullptr,
                static_cast<uint32_t>(attribute(cu::DeviceAttribute::opt_in_shared_memory))};
  gpu.multiprocessors = attribute(cu::DeviceAttribute::multiprocessors);
  gpu.label = join({"GPU ", number(ordinal), " (", name, ", sm_", number(gpu.device.sm), ")"});
}

bool loads_eagerly(const DriverApi& driver) {
  // The driver reports how it loads kernels, but this makes it load the rest of an image at once.
  const char* data = std::getenv("CUDA_MODULE_DATA_LOADING");
  if (data != nullptr && std::string_view(data) == "EAGER") return true;
  cu::LoadingMode mode = cu::LoadingMode::eager;  // modules are right in either mode
  driver.cuModuleGetLoadingMode(&mode);
  return mode != cu::LoadingMode::lazy;
}

}  // namespace

void check_device_ordinal(int device, size_t count) {
  if (device < CUBINET_ANY_DEVICE || std::cmp_greater_equal(device, count))
    fail(CUBINET_ERROR_INVALID_ARGUMENT, {"`device` is not a visible GPU"},
         {"give an ordinal below ", number(count), ", or CUBINET_ANY_DEVICE"});
}

const char* variable_disabling_jit() {
  // The first that is set decides.
  for (const char* name : {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"})
    if (const char* value = std::getenv(name))
      return std::string_view(value) == "1" ? name : nullptr;
  return nullptr;
}

// A CUdevice is its ordinal, as the CUDA runtime also assumes.
Machine::Machine() : gpus_(driver_.gpu_count) {
  bool are_alike = true;
  for (int device = 0; device < std::ssize(gpus_); ++device) {
    read_gpu(driver_, device, gpus_[device]);
    are_alike &= gpus_[device].device.sm == gpus_[0].device.sm;
  }
  uses_modules_ = !are_alike && loads_eagerly(driver_);
}

Machine::~Machine() {
  for (int device = 0; device < std::ssize(gpus_); ++device)
    if (gpus_[device].primary) driver_.cuDevicePrimaryCtxRelease(device);
}

void Machine::unload(cu::Module module, uint64_t context_id) const {
  for (const LocalGpu& gpu : gpus_) {
    cu::Context context = gpu.primary;
    uint64_t id = 0;
    if (!context || driver_.cuCtxGetId(context, &id) != cu::success || id != context_id ||
        driver_.cuCtxPushCurrent(context) != cu::success)
      continue;
    driver_.cuModuleUnload(module);
    driver_.cuCtxPopCurrent(&context);
  }
}

cu::Context Machine::context_of(cu::Stream stream) const {
  cu::Context context = nullptr;
  if (cu::is_default(stream)) return context;
  if (const cu::Result result = driver_.cuStreamGetCtx(stream, &context); result != cu::success)
    driver_.check(result, {no_context});
  return context;
}

int Machine::device_of(cu::Stream stream) {
  if (!cu::is_default(stream)) return gpus_.size() == 1 ? 0 : device_of_context(context_of(stream));
  int device = 0;
  return driver_.cuCtxGetDevice(&device) == cu::success ? device : device_without_live_context();
}

Destination Machine::destination_of(cu::Stream stream) {
  const bool needs_context = uses_modules_ || driver_.cuda < first_to_follow_streams;
  cu::Context context = needs_context ? context_of(stream) : nullptr;
  if (uses_modules_) return {id_of(context), context};
  return {static_cast<uint64_t>(context ? device_of_context(context) : device_of(stream)), context};
}

// Unlike its handle, a context's ID changes when it is reset or made anew. Null is the current one.
uint64_t Machine::id_of(cu::Context context) {
  uint64_t id = 0;
  if (driver_.cuCtxGetId(context, &id) == cu::success) return id;
  if (!context) device_without_live_context();
  driver_.check(driver_.cuCtxGetId(context, &id), {no_context});
  return id;
}

int Machine::device_of_context(cu::Context context) {
  int device = 0;
  if (gpus_.size() == 1) return device;
  for (const LocalGpu& gpu : gpus_) {
    if (gpu.primary.load(std::memory_order_relaxed) == context) return device;
    ++device;
  }
  return device_of_unknown(context);
}

int Machine::device_without_live_context() {
  cu::Context context = nullptr;
  driver_.check(driver_.cuCtxGetCurrent(&context), {no_context});
  if (context) {
    revive_current_context();
  } else {
    // Never released: the caller's memory may come to live in it.
    driver_.check(driver_.cuDevicePrimaryCtxRetain(&context, 0),
                  {"cannot start a context on ", gpus_[0].label});
    driver_.check(driver_.cuCtxSetCurrent(context), {no_context});
  }
  int device = 0;
  driver_.check(driver_.cuCtxGetDevice(&device), {no_context});
  return device;
}

int Machine::device_of_unknown(cu::Context context) {
  int device = 0;
  driver_.check(driver_.cuCtxPushCurrent(context), {no_context});
  const cu::Result result = driver_.cuCtxGetDevice(&device);
  driver_.cuCtxPopCurrent(&context);
  driver_.check(result, {no_context});
  remember_primary_context(device);
  return device;
}

bool Machine::is_active(int device) const {
  unsigned flags = 0;
  int active = 0;
  return driver_.cuDevicePrimaryCtxGetState(device, &flags, &active) == cu::success && active != 0;
}

void Machine::remember_primary_context(int device) {
  std::atomic<cu::Context>& primary = gpus_[device].primary;
  cu::Context context = nullptr;
  // Retaining an inactive one would start it, and take GPU memory for nothing.
  if (primary || !is_active(device) ||
      driver_.cuDevicePrimaryCtxRetain(&context, device) != cu::success)
    return;
  cu::Context none = nullptr;
  if (!primary.compare_exchange_strong(none, context)) driver_.cuDevicePrimaryCtxRelease(device);
}

bool Machine::revive_current_context() {
  cu::Context context = nullptr;
  if (driver_.cuCtxGetCurrent(&context) != cu::success || !context) return false;
  for (int device = 0; device < std::ssize(gpus_); ++device)
    if (gpus_[device].primary == context && !is_active(device))
      return driver_.cuDevicePrimaryCtxRetain(&context, device) == cu::success;
  return false;
}

void ContextScope::enter(cu::Context context) {
  cu::Context current = nullptr;
  if (driver_.cuCtxGetCurrent(&current) == cu::success && current == context) return;
  driver_.check(driver_.cuCtxPushCurrent(context), {"cannot make the stream's context current"});
  pushed_ = context;
}

LoadingScope::LoadingScope(Machine& machine, cu::Stream stream)
    : driver_(machine.driver()), context_(driver_, machine.context_of(stream)) {
  if (cu::is_default(stream)) machine.revive_current_context();
  exchanged_ = driver_.cuThreadExchangeStreamCaptureMode(&mode_) == cu::success;
}

LoadingScope::~LoadingScope() {
  if (exchanged_) driver_.cuThreadExchangeStreamCaptureMode(&mode_);
}

}  // namespace cubinet::loader
