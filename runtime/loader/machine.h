// This machine's GPUs, and which of them a stream belongs to.
//
// That question is asked at every launch, so it gets one driver query and no lock.
// cuStreamGetDevice would answer it, but some drivers refuse that call on a
// capturing stream. So we ask for the stream's context and compare it with the
// primary contexts. Only those are remembered: we hold a reference to each, whereas
// any other context can be destroyed and its address reused on another GPU.
//
// cuda.h lets a launch use a stream whose context is not current, but NVIDIA's own
// libraries rely on that only from CUDA 13. On an older driver we make it current,
// which takes a second query. Trying first would be cheaper, but a launch that fails
// may invalidate a capture.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "core/compat.h"
#include "loader/driver_api.h"

namespace cubinet::loader {

struct LocalGpu {
  std::string name;
  std::string label;  // "GPU 0 (NVIDIA H100, sm_90)"
  Device device;
  int multiprocessors = 0;
  std::atomic<cu::Context> primary = nullptr;  // null until it has been seen active
};

// Where the work of a stream goes.
struct Destination {
  uint64_t key;  // what loaded code belongs to: a GPU's ordinal or, with modules, a context's ID
  cu::Context context;  // to make current for a launch; null if the driver does not mind
};

class Machine {
 public:
  [[gnu::cold]] Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  [[gnu::cold]] ~Machine();

  const DriverApi& driver() const { return driver_; }
  const std::vector<LocalGpu>& gpus() const { return gpus_; }

  // Whether an image is loaded as a module of one context, rather than as a library. An eager
  // driver puts a library into every context, now and later. Among unlike GPUs one of those may
  // refuse it, and nothing says whether that fails the load, or even the making of the context.
  bool uses_modules() const { return uses_modules_; }
  // Does nothing unless the context is a primary one that is still alive. Any other may be gone
  // with its modules, and we hold no reference to it that would make it safe to ask.
  [[gnu::cold]] void unload(cu::Module module, uint64_t context_id) const;

  int device_of(cu::Stream stream);
  Destination destination_of(cu::Stream stream);
  // Null for a default stream, whose context is the current one.
  cu::Context context_of(cu::Stream stream) const;

  // Restarts the current context if it is a primary one that was reset, as the CUDA
  // runtime does after cudaDeviceReset. Returns whether it did.
  [[gnu::cold]] bool revive_current_context();
  void remember_primary_context(int device);

 private:
  uint64_t id_of(cu::Context context);
  int device_of_context(cu::Context context);
  [[gnu::cold]] int device_without_live_context();
  int device_of_unknown(cu::Context context);
  bool is_active(int device) const;

  DriverApi driver_;
  std::vector<LocalGpu> gpus_;
  bool uses_modules_ = false;
};

// Makes a context current, unless it is null or current already.
class ContextScope {
 public:
  ContextScope(const DriverApi& driver, cu::Context context) : driver_(driver) {
    if (context) enter(context);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (pushed_) driver_.cuCtxPopCurrent(&pushed_);
  }

 private:
  void enter(cu::Context context);

  const DriverApi& driver_;
  cu::Context pushed_ = nullptr;
};

// Makes the stream's context current, and lets this thread load code while a
// capture is under way, as the CUDA runtime's lazy loading may.
class LoadingScope {
 public:
  [[gnu::cold]] LoadingScope(Machine& machine, cu::Stream stream);
  LoadingScope(const LoadingScope&) = delete;
  LoadingScope& operator=(const LoadingScope&) = delete;
  ~LoadingScope();

 private:
  const DriverApi& driver_;
  ContextScope context_;
  cu::CaptureMode mode_ = cu::CaptureMode::relaxed;
  bool exchanged_ = false;
};

// Throws Failure unless it is the ordinal of one of `count` GPUs, or CUBINET_ANY_DEVICE.
void check_device_ordinal(int device, size_t count);

// The variable that switches the driver's PTX compiler off, or null.
const char* variable_disabling_jit();

}  // namespace cubinet::loader
