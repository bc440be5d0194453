// What the driver's handles point to.
//
// An object is marked dead but never freed, so a stale handle is always an
// error code and never a new object, and a handle can be checked with no lock.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "failure.h"
#include "image.h"

namespace cubinet::sim {

struct Object {
  virtual ~Object() = default;

  std::atomic<bool> alive = true;
  std::vector<Object*> dependents;  // die with this object
};

struct Stream;

struct Context final : Object {
  using Handle = CUcontext;

  int device = 0;
  std::atomic<unsigned long long> id = 0;
  int retains = 0;  // of a primary context
  std::map<std::thread::id, Stream*> per_thread_streams;
};

/// A piece of stream work, told which stream it runs on and whether a graph replays it.
using Work = std::function<void(CUstream stream, bool from_graph)>;

struct Capture {
  CUstreamCaptureMode mode;
  std::thread::id thread;
  std::vector<Work> work;
  bool invalidated = false;
};

struct Stream final : Object {
  using Handle = CUstream;

  Context* context = nullptr;
  bool blocking = true;  // synchronises with the legacy stream
};

template <typename GraphHandle>
struct RecordedWork final : Object {
  using Handle = GraphHandle;

  std::vector<Work> work;
};
using Graph = RecordedWork<CUgraph>;
using GraphExec = RecordedWork<CUgraphExec>;

struct Kernel;
struct Module;
struct Function;
using Attributes = std::map<CUfunction_attribute, int>;

/// Code that is tied to no context. cuModuleLoadData makes a private one.
struct Library final : Object {
  using Handle = CUlibrary;

  std::optional<Image> image;
  CUresult eager_refusal = CUDA_SUCCESS;  // by any context, if that fails every lookup
  char* error_log = nullptr;
  std::size_t error_log_size = 0;
  std::map<std::string, Kernel*> kernels;
  std::map<Context*, Module*> modules;
  std::map<std::string, CUdeviceptr> managed_variables;
};

struct Kernel final : Object {
  using Handle = CUkernel;

  Library* library = nullptr;
  std::string name;
  std::map<int, Attributes> attributes;  // by device
};

/// A library as loaded into one context.
struct Module final : Object {
  using Handle = CUmodule;

  Library* library = nullptr;
  Context* context = nullptr;
  std::string target;
  Cubin cubin;
  std::map<std::string, Function*> functions;
  std::map<std::string, CUdeviceptr> variables;
};

struct Function final : Object {
  using Handle = CUfunction;

  Module* module = nullptr;
  std::string name;
  const KernelCode* code = nullptr;
  Attributes attributes;
};

template <typename T>
T::Handle handle_of(T& object) {
  return reinterpret_cast<T::Handle>(static_cast<Object*>(&object));
}

/// Null unless `handle` is a T, dead or alive.
template <typename T>
T* object_of(void* handle) {
  auto* object = static_cast<Object*>(handle);
  return object && typeid(*object) == typeid(T) ? static_cast<T*>(object) : nullptr;
}

template <typename T>
T& live(void* handle) {
  T* object = object_of<T>(handle);
  require(object && object->alive, CUDA_ERROR_INVALID_HANDLE);
  return *object;
}

}  // namespace cubinet::sim
