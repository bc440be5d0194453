// Primary and created contexts, and each thread's stack of them.
#include "driver.h"

namespace cubinet::sim {
namespace {

// Trivial to destroy, so that it still works inside static destructors.
struct ContextStack {
  unsigned generation = 0;
  std::size_t depth = 0;
  std::array<Context*, 64> contexts{};

  void push(Context& context) {
    require(depth < contexts.size(), CUDA_ERROR_OUT_OF_MEMORY);
    contexts[depth++] = &context;
  }
  void pop() { depth -= depth > 0 ? 1 : 0; }
  Context* top() const { return depth > 0 ? contexts[depth - 1] : nullptr; }
};

ContextStack& stack() {
  thread_local constinit ContextStack mine;
  if (mine.generation != process().generation) mine = {process().generation};
  return mine;
}

Context& known(CUcontext handle) {
  auto* context = object_of<Context>(handle);
  require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  return *context;
}

Context& usable(Context* context) {
  require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  require(context->alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return *context;
}

Context& given_or_current(CUcontext handle) {
  return usable(handle ? &known(handle) : stack().top());
}

void start(Context& context, CUdevice device) {
  context.device = device;
  context.id = ++process().last_context_id;
  context.per_thread_streams.clear();
  context.alive = true;
  load_eager_libraries(context);
}

void create_context(CUcontext& out, CUdevice device) {
  device_at(device);
  auto& context = create<Context>(driver().root);
  start(context, device);
  stack().push(context);
  out = handle_of(context);
}

Context& primary_context(CUdevice device) {
  Context*& primary = device_at(device).primary;
  if (!primary) {
    primary = &create<Context>(driver().root);
    primary->alive = false;
  }
  return *primary;
}

}  // namespace

Context& current_context() { return usable(stack().top()); }

bool is_current(const Context& context) { return stack().top() == &context; }

CUdevice current_device_or_first() { return stack().top() ? stack().top()->device : 0; }

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* out, CUdevice device) {
  return call(__func__, [&] {
    Context& context = primary_context(device);
    at(out) = handle_of(context);
    if (!context.alive) start(context, device);
    ++context.retains;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return call(__func__, [&] {
    Context& context = primary_context(device);
    require(context.retains > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--context.retains == 0) destroy(context);
  });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return call(__func__, [&] { destroy(primary_context(device)); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* out_flags, int* out_active) {
  return call(__func__, [&] {
    at(out_active) = primary_context(device).alive ? 1 : 0;
    at(out_flags) = 0;
  });
}

CUresult cuCtxCreate_v2(CUcontext* out, unsigned /*flags*/, CUdevice device) {
  return call(__func__, [&] { create_context(at(out), device); });
}

CUresult cuCtxCreate_v3(CUcontext* out, CUexecAffinityParam* /*affinity*/, int /*count*/,
                        unsigned /*flags*/, CUdevice device) {
  return call(__func__, [&] { create_context(at(out), device); });
}

CUresult cuCtxCreate_v4(CUcontext* out, CUctxCreateParams* /*parameters*/, unsigned /*flags*/,
                        CUdevice device) {
  return call(__func__, [&] { create_context(at(out), device); });
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
  return call(__func__, [&] {
    Context& context = usable(&known(handle));
    require(&context != device_at(context.device).primary, CUDA_ERROR_INVALID_CONTEXT);
    if (stack().top() == &context) stack().pop();
    destroy(context);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  return query(__func__, [&] { stack().push(known(handle)); });
}

CUresult cuCtxPopCurrent_v2(CUcontext* out) {
  return query(__func__, [&] {
    require(stack().top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    if (out) *out = handle_of(*stack().top());
    stack().pop();
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return query(__func__, [&] {
    Context* context = handle ? &known(handle) : nullptr;
    stack().pop();
    if (context) stack().push(*context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* out) {
  return query(__func__, [&] {
    Context* context = stack().top();
    at(out) = context ? handle_of(*context) : nullptr;
  });
}

CUresult cuCtxGetDevice(CUdevice* out) {
  return query(__func__, [&] { at(out) = current_context().device; });
}

CUresult cuCtxGetDevice_v2(CUdevice* out, CUcontext handle) {
  return query(__func__, [&] { at(out) = given_or_current(handle).device; });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* out) {
  return query(__func__, [&] { at(out) = given_or_current(handle).id; });
}

CUresult cuCtxSynchronize() {
  return call(__func__, [&] { synchronize(current_context()); });
}

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  return call(__func__, [&] { synchronize(given_or_current(handle)); });
}

}  // extern "C"
}  // namespace cubinet::sim
