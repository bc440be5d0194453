// What the C ABI's handles point to.
//
// All that comes from the manifest is fixed at opening. What the driver gives is
// written under the module's mutex and published through atomics, so that a warm
// launch takes no lock and one module's JIT does not hold up another's. Bundles
// share no state with each other.
#pragma once

#include <cubinet/cubinet.h>

#include <atomic>
#include <forward_list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/manifest.h"
#include "loader/machine.h"
#include "loader/storage.h"

namespace cubinet::loader {

// A kernel as one image has it.
struct Choice {
  Choice(const Variant& variant, const Image& its_image, const Kernel& its_kernel);
  Choice(const Choice&) = delete;
  Choice& operator=(const Choice&) = delete;

  const Image& image;
  const Kernel& kernel;
  std::string target;
  std::string requirement;
  std::vector<size_t> parameter_sizes;
  cubinet_choice facts;  // points into the above
};

// A kernel on one GPU or, where the machine uses modules, in one context.
struct Slot {
  Slot* next = nullptr;
  uint64_t key = 0;  // as in Destination
  int device = 0;
  const Choice* choice = nullptr;
  // Either the first two, or the third.
  cu::Library library = nullptr;
  cu::Kernel handle = nullptr;
  cu::Module module = nullptr;
  cu::Function launched = nullptr;  // the module's function, or `handle`, which a launch takes too
  bool needs_cluster_size = false;  // __cluster_dims__() leaves it to the launch
  // Only these change once the slot is in its kernel's list.
  std::atomic<size_t> shared_memory_allowed = 0;  // dynamic bytes
  std::atomic<bool> large_clusters_allowed = false;
};

// An image as the driver holds it: a library serves every GPU that chose the image, and a module
// serves one context.
struct LoadedImage {
  const Image* image = nullptr;
  cu::Library library = nullptr;
  cu::Module module = nullptr;
  uint64_t context_id = 0;  // of a module
  // A lazy driver writes the log whenever it compiles, so all three stay in place.
  std::string jit_log;
  cu::JitOption jit_options[2] = {cu::JitOption::error_log, cu::JitOption::error_log_size};
  void* jit_values[2] = {};
};

// What came of an image on one GPU.
struct Attempt {
  const Variant* variant = nullptr;
  const Image* image = nullptr;
  int device = 0;
  cu::Result result = cu::success;
  std::string reason;  // of a rejection
};

struct OpenModule {
  const Module* manifest = nullptr;
  std::mutex mutex;
  std::forward_list<LoadedImage> images;
  std::forward_list<Attempt> attempts;
};

struct RankedGpu {
  cubinet_gpu gpu;
  cubinet_ranked_gpu rank;
};

}  // namespace cubinet::loader

struct cubinet_kernel {
  ~cubinet_kernel();

  const cubinet::loader::Choice& choice_of(const cubinet::Kernel& kernel) const;
  // Empty unless all the images that record it agree.
  const char* type_of_parameter(size_t index) const;
  // "kernel `scale` of module `basics` in bundle `ops`".
  std::string label() const;

  cubinet_bundle* bundle = nullptr;
  cubinet::loader::OpenModule* module = nullptr;
  const cubinet::Kernel* names = nullptr;  // as any one image has it
  std::forward_list<cubinet::loader::Choice> choices;
  std::atomic<cubinet::loader::Slot*> slots = nullptr;  // a list that grows only at its front
};

struct cubinet_bundle {
  explicit cubinet_bundle(std::unique_ptr<cubinet::loader::Storage> bytes);
  cubinet_bundle(const cubinet_bundle&) = delete;
  cubinet_bundle& operator=(const cubinet_bundle&) = delete;
  ~cubinet_bundle();

  // Opens the driver at the first call. A failure is not remembered.
  cubinet::loader::Machine& machine() {
    cubinet::loader::Machine* known = machine_.load(std::memory_order_acquire);
    return known ? *known : connect();
  }

  std::unique_ptr<cubinet::loader::Storage> storage;
  std::vector<cubinet::loader::OpenModule> modules;
  std::vector<std::unique_ptr<cubinet_kernel>> kernels;
  std::vector<cubinet_gpu> pools;

  std::mutex mutex;  // for connecting and for the ranking
  std::vector<cubinet::loader::RankedGpu> ranking;

 private:
  void add_kernels(cubinet::loader::OpenModule& module);
  cubinet::loader::Machine& connect();

  std::atomic<cubinet::loader::Machine*> machine_ = nullptr;
};
