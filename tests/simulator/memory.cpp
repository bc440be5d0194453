// Device memory is host memory, so an executor can use device pointers as they are.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "driver.h"

namespace cubinet::sim {
namespace {

std::size_t free_memory(int device) {
  std::size_t bytes = device_at(device).gpu.memory;
  for (const auto& [address, allocation] : driver().allocations)
    if (allocation.device == device) bytes -= allocation.size;
  return bytes;
}

CUdeviceptr allocate_for_caller(std::size_t size) {
  Context& context = current_context();
  require(size > 0);
  forbid_during_capture();
  return allocate(size, context.device, context);
}

void copy(void* to, const void* from, std::size_t size, CUstream stream = CU_STREAM_LEGACY) {
  require(size == 0 || (to != nullptr && from != nullptr));
  submit(stream, [=](CUstream, bool) {
    if (size > 0) std::memmove(to, from, size);
  });
}

const Allocation* allocation_at(CUdeviceptr address) {
  const auto next = driver().allocations.upper_bound(address);
  if (next == driver().allocations.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(next);
  return address - start < allocation.size ? &allocation : nullptr;
}

int pointer_attribute(const Allocation& memory, CUpointer_attribute attribute) {
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) return CU_MEMORYTYPE_DEVICE;
  if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED) return memory.is_managed ? 1 : 0;
  require(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  return memory.device;
}

template <typename T>
void fill(CUdeviceptr address, T value, std::size_t count) {
  require(address % sizeof value == 0 && count <= SIZE_MAX / sizeof value);
  T* first = static_cast<T*>(host_address(address, count * sizeof value));
  submit(CU_STREAM_LEGACY, [=](CUstream, bool) { std::fill_n(first, count, value); });
}

}  // namespace

CUdeviceptr allocate(std::size_t size, int device, Object& owner) {
  void* memory = nullptr;
  require(size <= free_memory(device) &&
              posix_memalign(&memory, 256, std::max<std::size_t>(size, 1)) == 0,
          CUDA_ERROR_OUT_OF_MEMORY);
  const auto address = reinterpret_cast<CUdeviceptr>(memory);
  driver().allocations.emplace(address, Allocation{{memory, std::free}, size, device, &owner});
  return address;
}

void* host_address(CUdeviceptr address, std::size_t size) {
  if (size == 0) return nullptr;
  const Allocation& allocation = at(allocation_at(address));
  const std::size_t offset = address - reinterpret_cast<CUdeviceptr>(allocation.memory.get());
  require(size <= allocation.size - offset);
  return static_cast<char*>(allocation.memory.get()) + offset;
}

extern "C" {

CUresult cuMemAlloc_v2(CUdeviceptr* out, std::size_t size) {
  return call(__func__, [&] { at(out) = allocate_for_caller(size); });
}

CUresult cuMemAllocManaged(CUdeviceptr* out, std::size_t size, unsigned /*flags*/) {
  return call(__func__, [&] {
    at(out) = allocate_for_caller(size);
    driver().allocations.at(*out).is_managed = true;
  });
}

// An address that the driver does not know is no error, and has zero for everything.
// NOLINTNEXTLINE(readability-non-const-parameter): the signature is NVIDIA's
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** outputs,
                                CUdeviceptr address) {
  return call(__func__, [&] {
    const Allocation* memory = allocation_at(address);
    for (unsigned i = 0; i < count; ++i)
      *static_cast<int*>(outputs[i]) = memory ? pointer_attribute(*memory, attributes[i]) : 0;
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return call(__func__, [&] {
    if (address == 0) return;
    const auto found = driver().allocations.find(address);
    require(found != driver().allocations.end() && object_of<Context>(found->second.owner));
    forbid_during_capture();
    driver().allocations.erase(found);
  });
}

CUresult cuMemGetInfo_v2(std::size_t* out_free, std::size_t* out_total) {
  return call(__func__, [&] {
    const int device = current_context().device;
    if (out_free) *out_free = free_memory(device);
    if (out_total) *out_total = device_at(device).gpu.memory;
  });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, std::size_t size) {
  return call(__func__, [&] { copy(host_address(to, size), from, size); });
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, std::size_t size) {
  return call(__func__, [&] { copy(to, host_address(from, size), size); });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  return call(__func__, [&] { copy(host_address(to, size), host_address(from, size), size); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, std::size_t size, CUstream stream) {
  return call(__func__, [&] { copy(host_address(to, size), from, size, stream); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, std::size_t size, CUstream stream) {
  return call(__func__, [&] { copy(to, host_address(from, size), size, stream); });
}

CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char value, std::size_t count) {
  return call(__func__, [&] { fill(address, value, count); });
}

CUresult cuMemsetD32_v2(CUdeviceptr address, unsigned value, std::size_t count) {
  return call(__func__, [&] { fill(address, value, count); });
}

}  // extern "C"
}  // namespace cubinet::sim
