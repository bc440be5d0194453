// The cold path: tries a kernel's images on a GPU, in the order that core/selection.h gives.
//
// A lazy driver accepts any library, so an image counts as loaded only once the kernel
// has a function in the stream's context. A rejection is remembered for that image and
// GPU. Any other error is returned and forgotten: running out of memory once must not
// leave a process on the slow fallback for life.
#pragma once

#include "loader/open_bundle.h"

namespace cubinet::loader {

// A kernel, loaded on the GPU of a stream.
struct Placement {
  cubinet_kernel& kernel;
  Machine& machine;
  cu::Stream stream;
  cu::Context context;  // as in Destination
  Slot& slot;
  const Choice& choice;

  const LocalGpu& gpu() const { return machine.gpus()[slot.device]; }
  // The kernel, its image and the GPU, for messages.
  std::string label() const;
};

inline Slot* find_slot(Slot* list, uint64_t key) {
  while (list != nullptr && list->key != key) list = list->next;
  return list;
}

// The cold half of place().
Placement load(cubinet_kernel& kernel, cu::Stream stream);

inline Placement place(cubinet_kernel& kernel, cu::Stream stream) {
  if (Slot* slots = kernel.slots.load(std::memory_order_acquire)) {
    Machine& machine = kernel.bundle->machine();
    const Destination to = machine.destination_of(stream);
    if (Slot* slot = find_slot(slots, to.key))
      return {kernel, machine, stream, to.context, *slot, *slot->choice};
  }
  return load(kernel, stream);
}

// Opts in to what a launch needs beyond the defaults, or throws if the GPU lacks it.
void allow_shared_memory(const Placement& placed, size_t dynamic_bytes);
void allow_large_clusters(const Placement& placed);

inline constexpr uint64_t largest_portable_cluster = 8;
inline uint64_t volume(const cubinet_dim3& d) { return cubinet::volume({d.x, d.y, d.z}); }

cu::Function function_of(const Placement& placed);
void* address_of(const Placement& placed, const Variable& variable);

}  // namespace cubinet::loader
