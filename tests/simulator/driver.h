// The simulated driver's state, and the frame that every entry point runs in.
//
// One lock guards everything, JIT included. The few queries that a warm launch
// may need read only atomics and the calling thread's own state.
#pragma once

#include <mutex>
#include <new>

#include "entry_points.h"
#include "objects.h"

namespace cubinet::sim {

struct Device {
  Gpu gpu;
  int slot = 0;  // its place in the machine, whatever CUDA_VISIBLE_DEVICES says
  Context* primary = nullptr;
};

struct Allocation {
  std::unique_ptr<void, void (*)(void*)> memory;
  std::size_t size;
  int device;
  Object* owner;  // a context, or the module or library of a variable
  bool is_managed = false;
};

/// All that `configure` discards.
struct Driver {
  Machine machine;
  std::atomic<bool> initialised = false;
  bool is_forked = false;  // this process is a child of the one that called cuInit
  LoadPolicy policy;
  std::vector<Device> devices;
  Object root;  // every object depends on it
  std::map<CUdeviceptr, Allocation> allocations;
  std::map<Stream*, Capture> captures;
  std::map<CUstream, bool> held_up;
  std::vector<Wait> waits;

  std::atomic<bool> recording = true;
  std::array<std::atomic<std::uint64_t>, entry_points.size()> calls{};
  std::array<std::atomic<CUresult>, entry_points.size()> injected_errors{};
  std::map<std::string, CUresult> rejected_targets;
  std::vector<Load> loads;
  std::vector<Launch> launches;
  std::function<void(const Launch&)> executor;
};

/// What outlives `configure`, and static destructors too: programs call the driver from those.
struct Process {
  Process();

  std::recursive_mutex mutex;  // recursive so that an executor may call the driver
  std::vector<std::unique_ptr<Object>> objects;
  unsigned generation = 1;
  unsigned long long last_context_id = 0;
  std::optional<Driver> driver;
};

inline Process& process() {
  static Process& instance = *new Process;
  return instance;
}

inline Driver& driver() { return *process().driver; }

/// Runs an entry point's body with no lock.
template <typename Body>
CUresult query(Row row, const Body& body) noexcept {
  Driver& state = driver();
  const EntryPoint& entry = entry_points[row.index];
  // Relaxed, or these would order the caller's threads and hide its races from ThreadSanitizer.
  constexpr auto relaxed = std::memory_order_relaxed;
  if (state.recording.load(relaxed)) state.calls[row.index].fetch_add(1, relaxed);
  if (const CUresult error = state.injected_errors[row.index].load(relaxed)) return error;
  if (state.is_forked && state.machine.after_fork != CUDA_SUCCESS) return state.machine.after_fork;
  if (entry.since > state.machine.cuda) return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
  if (entry.trait != EntryPoint::before_init && !state.initialised)
    return CUDA_ERROR_NOT_INITIALIZED;
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (...) {
    return CUDA_ERROR_UNKNOWN;
  }
}

/// Runs an entry point's body under the lock.
template <typename Body>
CUresult call(Row row, const Body& body) noexcept {
  return query(row, [&] {
    const std::scoped_lock lock(process().mutex);
    body();
  });
}

// driver.cpp
template <typename T>
T& create(Object& owner) {
  Object* object = process().objects.emplace_back(std::make_unique<T>()).get();
  owner.dependents.push_back(object);
  return static_cast<T&>(*object);
}
void destroy(Object& object);
void record(const Load& load);
void record(const Launch& launch);

// devices.cpp
Device& device_at(CUdevice ordinal);
int device_attribute(const Device& device, int attribute);

// contexts.cpp
Context& current_context();
bool is_current(const Context& context);
/// For the calls that need no context but, here, some GPU's image.
CUdevice current_device_or_first();

// streams.cpp
Context& context_of(CUstream stream);
/// Runs `work` now, or adds it to the stream's capture.
void submit(CUstream stream, Work work);
void invalidate_capture(CUstream stream);
/// For calls that are unsafe during a capture: invalidates those that forbid them, and fails.
void forbid_during_capture();
void synchronize(const Context& context);

// memory.cpp
CUdeviceptr allocate(std::size_t size, int device, Object& owner);
void* host_address(CUdeviceptr address, std::size_t size);

// libraries.cpp
Module& module_in(Library& library, Context& context);
Function& function_in(Module& module, const std::string& name);
void load_eager_libraries(Context& context);
/// The code that `device` would get, with no context involved.
Cubin code_for(Library& library, int device);

// functions.cpp
int attribute_of(const Function& function, CUfunction_attribute attribute);

}  // namespace cubinet::sim
