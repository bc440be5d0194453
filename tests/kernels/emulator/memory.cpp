// Loads, stores and asynchronous copies.
#include <cstring>

#include "block.h"

namespace cubinet::emulator {
namespace {

constexpr int chunk_bytes = sizeof(Chunk);

void check_alignment(const void* global) {
  if (reinterpret_cast<std::uintptr_t>(global) % chunk_bytes != 0)
    fault("a 16-byte access to global memory is misaligned");
}

void spoil(Proxy proxy, Shared address, int bytes) {
  std::memset(shared_bytes(proxy, address, bytes), 0xff, bytes);
}

// A copy that the compiler cannot inline, so that AddressSanitizer's memcpy sees it.
void* (*const volatile checked_copy)(void*, const void*, size_t) = std::memcpy;

}  // namespace

void read_global(void* to, const void* from, int bytes) {
  check_alignment(from);
  launch_report().wide_bytes += bytes;
  if (bytes > 0) checked_copy(to, from, bytes);
}

void write_global(void* to, const Chunk& chunk) {
  check_alignment(to);
  checked_copy(to, &chunk, chunk_bytes);
}

void read_shared(void* to, Shared from, int bytes) {
  std::memcpy(to, shared_bytes(Proxy::generic, from, bytes), bytes);
}

void write_shared(Shared to, const void* from, int bytes) {
  std::memcpy(shared_bytes(Proxy::generic, to, bytes), from, bytes);
  if (is_awaited(to)) fault("a store races with an asynchronous copy");
  spoil(Proxy::async, to, bytes);
  this_thread().unfenced.emplace_back(to, bytes);
}

Shared claim_static_shared(unsigned bytes) {
  if (bytes != launch_shape().static_shared)
    fault("the GPU's image has other static shared memory");
  if (static_base + bytes > dynamic_base) fault("the emulator has too little static shared memory");
  return static_base;
}

void await_copy(Shared to) {
  spoil(Proxy::generic, to, chunk_bytes);
  spoil(Proxy::async, to, chunk_bytes);
  is_awaited(to) = true;
}

void copy_async(Shared to, const void* from, int bytes) {
  if (bytes < 0 || bytes > chunk_bytes) fault("cp.async was given a size outside 0 to 16");
  Copy copy{to, {}};
  read_global(&copy.data, from, bytes);
  await_copy(to);
  this_thread().copies.add(copy);
}

void commit_copies() { this_thread().copies.commit(); }

void wait_for_copies(int pending, Site site) {
  if (is_skipped(site)) return;
  this_thread().copies.wait(pending, [](const Copy& copy) {
    is_awaited(copy.to) = false;
    write_shared(copy.to, &copy.data, chunk_bytes);
  });
}

void fence_async_proxy(Site site) {
  if (is_skipped(site)) return;
  for (const auto& [address, bytes] : this_thread().unfenced)
    read_shared(shared_bytes(Proxy::async, address, bytes), address, bytes);
  this_thread().unfenced.clear();
}

}  // namespace cubinet::emulator
