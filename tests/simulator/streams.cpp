// Streams, capture and graphs. Work runs at once unless its stream is capturing.
#include <utility>

#include "driver.h"

namespace cubinet::sim {
namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

bool is_legacy(CUstream handle) { return handle == nullptr || handle == CU_STREAM_LEGACY; }

Stream& create_stream(Context& context) {
  auto& stream = create<Stream>(context);
  stream.context = &context;
  return stream;
}

/// Null for the legacy stream, which cannot capture.
Stream* stream_of(CUstream handle) {
  Context& context = context_of(handle);
  if (is_legacy(handle)) return nullptr;
  if (handle != CU_STREAM_PER_THREAD) return &live<Stream>(handle);
  Stream*& stream = context.per_thread_streams[std::this_thread::get_id()];
  if (!stream) stream = &create_stream(context);
  return stream;
}

Capture* capture_of(CUstream handle) {
  const auto found = driver().captures.find(stream_of(handle));
  return found == driver().captures.end() ? nullptr : &found->second;
}

template <typename Predicate>
void fail_if_disturbing(CUresult error, const Predicate& disturbs) {
  bool any = false;
  for (auto& [stream, capture] : driver().captures)
    if (disturbs(*stream, capture)) any = capture.invalidated = true;
  require(!any, error);
}

/// The legacy stream waits for every blocking stream, which a capturing one cannot allow.
void check_implicit_wait(CUstream handle) {
  if (!is_legacy(handle)) return;
  const Context& context = current_context();
  fail_if_disturbing(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, [&](const Stream& stream, const Capture&) {
    return stream.blocking && stream.context == &context;
  });
}

}  // namespace

Context& context_of(CUstream stream) {
  if (is_legacy(stream) || stream == CU_STREAM_PER_THREAD) return current_context();
  return *live<Stream>(stream).context;
}

void submit(CUstream stream, Work work) {
  check_implicit_wait(stream);
  if (Capture* capture = capture_of(stream)) {
    require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    capture->work.push_back(std::move(work));
  } else {
    work(stream, false);
  }
}

void invalidate_capture(CUstream stream) {
  if (Capture* capture = capture_of(stream)) capture->invalidated = true;
}

void forbid_during_capture() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  fail_if_disturbing(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const Stream&, const Capture& each) {
    if (each.thread == std::this_thread::get_id())
      return each.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return each.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == each.mode;
  });
}

void synchronize(const Context& context) {
  fail_if_disturbing(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                     [&](const Stream& each, const Capture&) { return each.context == &context; });
}

extern "C" {

CUresult cuStreamCreate(CUstream* out, unsigned flags) {
  return call(__func__, [&] {
    Stream& stream = create_stream(current_context());
    stream.blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
    at(out) = handle_of(stream);
  });
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  return call(__func__, [&] {
    require(!is_legacy(handle) && handle != CU_STREAM_PER_THREAD, CUDA_ERROR_INVALID_HANDLE);
    destroy(live<Stream>(handle));
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return call(__func__, [&] {
    check_implicit_wait(handle);
    const Stream* stream = stream_of(handle);
    fail_if_disturbing(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                       [&](const Stream& each, const Capture&) { return &each == stream; });
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* out) {
  return query(__func__, [&] { at(out) = handle_of(context_of(handle)); });
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext* out, CUgreenCtx* out_green) {
  return query(__func__, [&] {
    at(out) = handle_of(context_of(handle));
    if (out_green) *out_green = nullptr;
  });
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice* out) {
  return call(__func__, [&] {
    const CUresult refusal = driver().machine.device_of_capturing_stream;
    if (capture_of(handle) && refusal != CUDA_SUCCESS) {
      invalidate_capture(handle);
      throw Failure{refusal};
    }
    at(out) = context_of(handle).device;
  });
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return call(__func__, [&] {
    require(!is_legacy(handle), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(capture_of(handle) == nullptr, CUDA_ERROR_ILLEGAL_STATE);
    driver().captures.emplace(stream_of(handle), Capture{mode, std::this_thread::get_id()});
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* out) {
  return call(__func__, [&] {
    at(out) = nullptr;
    require(capture_of(handle) != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    Capture capture = std::move(driver().captures.extract(stream_of(handle)).mapped());
    require(capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                capture.thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    require(!capture.invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    auto& graph = create<Graph>(driver().root);
    graph.work = std::move(capture.work);
    *out = handle_of(graph);
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* out) {
  return call(__func__, [&] {
    const Capture* capture = capture_of(handle);
    at(out) = capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (capture && capture->invalidated) *out = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return query(__func__, [&] { std::swap(at(mode), thread_mode); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* out, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return call(__func__, [&] {
    auto& executable = create<GraphExec>(driver().root);
    executable.work = live<Graph>(graph).work;
    at(out) = handle_of(executable);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call(__func__, [&] {
    submit(stream, [all = live<GraphExec>(executable).work](CUstream target, bool) {
      for (const Work& work : all) work(target, true);
    });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call(__func__, [&] { destroy(live<Graph>(graph)); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call(__func__, [&] { destroy(live<GraphExec>(executable)); });
}

}  // extern "C"
}  // namespace cubinet::sim
