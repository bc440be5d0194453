#include "driver.h"

#include <dlfcn.h>

struct CUctx_st;

namespace cubinet::python::driver {
namespace {

constexpr Result success = 0;
constexpr Result not_found = 500;
constexpr Result not_ready = 600;

constexpr unsigned event_without_timing = 2;
constexpr int capture_mode_relaxed = 2;
constexpr int pageable_memory_access = 88;

template <typename... Parameters>
class EntryPoint {
 public:
  explicit EntryPoint(const char* symbol)
      : function_(reinterpret_cast<Result (*)(Parameters...)>(
            dlsym(dlopen("libcuda.so.1", RTLD_LAZY), symbol))) {}

  Result operator()(Parameters... arguments) const {
    return function_ ? function_(arguments...) : not_found;
  }

 private:
  Result (*function_)(Parameters...);
};

struct Api {
  EntryPoint<Result, const char**> get_error_name{"cuGetErrorName"};
  EntryPoint<int*, int, int> device_get_attribute{"cuDeviceGetAttribute"};
  EntryPoint<unsigned, const int*, int**, uint64_t> pointer_get_attributes{
      "cuPointerGetAttributes"};
  EntryPoint<CUctx_st*> push_context{"cuCtxPushCurrent_v2"};
  EntryPoint<CUctx_st**> pop_context{"cuCtxPopCurrent_v2"};
  EntryPoint<Stream, CUctx_st**> stream_get_context{"cuStreamGetCtx"};
  EntryPoint<Stream, int*> stream_is_capturing{"cuStreamIsCapturing"};
  EntryPoint<Stream, Event, unsigned> stream_wait_event{"cuStreamWaitEvent"};
  EntryPoint<int*> exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"};
  EntryPoint<Event*, unsigned> event_create{"cuEventCreate"};
  EntryPoint<Event, Stream> event_record{"cuEventRecord"};
  EntryPoint<Event> event_query{"cuEventQuery"};
  EntryPoint<Event> event_destroy{"cuEventDestroy_v2"};
};

const Api& cuda() {
  static const Api api;
  return api;
}

// Null, the legacy stream and the per-thread stream belong to whichever context is current.
bool has_own_context(Stream stream) { return reinterpret_cast<uintptr_t>(stream) > 2; }

Result record_in_current_context(Stream stream, Event& event) {
  if (const Result result = cuda().event_create(&event, event_without_timing)) return result;
  const Result result = cuda().event_record(event, stream);
  if (result != success) cuda().event_destroy(event);
  return result;
}

}  // namespace

Result find_owner(uint64_t address, int device, int& owner) {
  enum MemoryType { unknown = 0, on_device = 2 };
  int type = unknown;
  int is_managed = 0;
  const int attributes[] = {2, 8, 9};
  int* outputs[] = {&type, &is_managed, &owner};
  if (const Result result = cuda().pointer_get_attributes(3, attributes, outputs, address))
    return result;
  if (type == on_device && is_managed == 0) return success;

  int is_shared = 1;
  const Result result =
      type == unknown ? cuda().device_get_attribute(&is_shared, pageable_memory_access, device)
                      : success;
  owner = is_shared != 0 ? device : host_only;
  return result;
}

bool is_capturing(Stream stream) {
  int status = 0;
  return stream != nullptr &&
         (cuda().stream_is_capturing(stream, &status) != success || status != 0);
}

Result record_event(Stream stream, Stream neighbour, Event& event) {
  Stream named = has_own_context(stream) ? stream : neighbour;
  if (!has_own_context(named)) return record_in_current_context(stream, event);
  CUctx_st* context = nullptr;
  if (const Result result = cuda().stream_get_context(named, &context)) return result;
  if (const Result result = cuda().push_context(context)) return result;
  const Result result = record_in_current_context(stream, event);
  cuda().pop_context(&context);
  return result;
}

Result wait_for(Stream consumer, Stream producer) {
  Event event = nullptr;
  if (const Result result = record_event(producer, consumer, event)) return result;
  const Result result = cuda().stream_wait_event(consumer, event, 0);
  cuda().event_destroy(event);
  return result;
}

const char* name_of(Result result) {
  const char* name = nullptr;
  return cuda().get_error_name(result, &name) == success ? name : "an unknown error";
}

}  // namespace cubinet::python::driver

using namespace cubinet::python::driver;

bool cubinet_python_destroy_if_done(Event event) {
  if (cuda().event_query(event) == not_ready) return false;
  cuda().event_destroy(event);
  return true;
}

void cubinet_python_relax_capture_mode() {
  int mode = capture_mode_relaxed;
  cuda().exchange_capture_mode(&mode);
}
