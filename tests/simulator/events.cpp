// Events. Work completes at once, so an event is pending only on a stream that a test holds up.
#include "driver.h"

namespace cubinet::sim {
namespace {

struct Event final : Object {
  using Handle = CUevent;

  Context* context = nullptr;
  CUstream stream = nullptr;  // that it was last recorded on
};

}  // namespace

void hold_up(CUstream stream, bool is_held) {
  const std::scoped_lock lock(process().mutex);
  driver().held_up[stream] = is_held;
}

std::vector<Wait> waits() {
  const std::scoped_lock lock(process().mutex);
  return driver().waits;
}

extern "C" {

CUresult cuEventCreate(CUevent* out, unsigned /*flags*/) {
  return call(__func__, [&] {
    auto& event = create<Event>(current_context());
    event.context = &current_context();
    at(out) = handle_of(event);
  });
}

CUresult cuEventDestroy_v2(CUevent handle) {
  return call(__func__, [&] { destroy(live<Event>(handle)); });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return call(__func__, [&] {
    auto& event = live<Event>(handle);
    require(event.context == &context_of(stream), CUDA_ERROR_INVALID_HANDLE);
    submit(stream, [&event](CUstream target, bool) { event.stream = target; });
  });
}

CUresult cuEventQuery(CUevent handle) {
  return call(__func__, [&] {
    forbid_during_capture();
    require(!driver().held_up[live<Event>(handle).stream], CUDA_ERROR_NOT_READY);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent handle, unsigned /*flags*/) {
  return call(__func__, [&] {
    submit(stream, [&event = live<Event>(handle)](CUstream target, bool) {
      driver().waits.push_back({target, event.stream, event.context->device});
    });
  });
}

}  // extern "C"
}  // namespace cubinet::sim
