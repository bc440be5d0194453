// Starting the driver, and what it tells about each GPU.
#include <pthread.h>

#include <cstdio>
#include <utility>

#include "driver.h"
#include "environment.h"

namespace cubinet::sim {
namespace {

void initialise(Driver& state) {
  const Machine& machine = state.machine;
  require(machine.init_error == CUDA_SUCCESS, machine.init_error);
  for (const int slot : visible_slots(static_cast<int>(machine.gpus.size()))) {
    Gpu& gpu = state.devices.emplace_back(Device{machine.gpus[slot], slot}).gpu;
    if (gpu.name.empty()) gpu.name = "Simulated GPU (sm_" + std::to_string(gpu.sm) + ")";
  }
  require(!state.devices.empty(), CUDA_ERROR_NO_DEVICE);
  state.policy = load_policy_from_environment();
  state.initialised = true;
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { driver().is_forked = driver().initialised; });
}

int modelled_attribute(const Device& device, int attribute) {
  const int sm = device.gpu.sm;
  const int reserved = sm >= 80 ? reserved_shared_memory : 0;
  const std::pair<int, int> values[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, sm / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, sm % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device.gpu.multiprocessors},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, max_block_threads},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, threads_per_multiprocessor(sm)},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, max_block[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, max_block[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, max_block[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, max_grid[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, max_grid[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, max_grid[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, block_registers},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, block_registers},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, default_shared_memory},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, opt_in_shared_memory(sm)},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
       opt_in_shared_memory(sm) + reserved},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, reserved},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, is_tegra(sm) || sm == 121},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, sm >= first_cluster_sm},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, sm >= 60},
      {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, sm == 121},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, CU_COMPUTEMODE_DEFAULT},
      {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device.slot + 1},
  };
  for (const auto& [known, value] : values)
    if (known == attribute) return value;
  throw Failure{CUDA_ERROR_INVALID_VALUE};  // better than a made-up answer
}

CUuuid uuid_of(const Device& device) {
  CUuuid uuid{"simulated"};
  uuid.bytes[sizeof uuid.bytes - 1] = static_cast<char>(device.slot);
  return uuid;
}

}  // namespace

int device_attribute(const Device& device, int attribute) {
  const std::map<int, int>& recorded = device.gpu.attributes;
  if (recorded.empty()) return modelled_attribute(device, attribute);
  require(recorded.contains(attribute));
  return recorded.at(attribute);
}

Device& device_at(CUdevice ordinal) {
  require(ordinal >= 0 && ordinal < std::ssize(driver().devices), CUDA_ERROR_INVALID_DEVICE);
  return driver().devices[ordinal];
}

extern "C" {

CUresult cuInit(unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0);
    if (!driver().initialised) initialise(driver());
  });
}

CUresult cuDriverGetVersion(int* out) {
  return query(__func__, [&] { at(out) = driver().machine.cuda; });
}

CUresult cuDeviceGetCount(int* out) {
  return query(__func__, [&] { at(out) = static_cast<int>(driver().devices.size()); });
}

CUresult cuDeviceGet(CUdevice* out, int ordinal) {
  return query(__func__, [&] {
    device_at(ordinal);
    at(out) = ordinal;
  });
}

CUresult cuDeviceGetName(char* out, int size, CUdevice device) {
  return query(__func__, [&] {
    require(out != nullptr && size > 0);
    std::snprintf(out, size, "%s", device_at(device).gpu.name.c_str());
  });
}

CUresult cuDeviceGetUuid(CUuuid* out, CUdevice device) {
  return query(__func__, [&] { at(out) = uuid_of(device_at(device)); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* out, CUdevice device) {
  return query(__func__, [&] { at(out) = uuid_of(device_at(device)); });
}

CUresult cuDeviceGetAttribute(int* out, CUdevice_attribute attribute, CUdevice device) {
  return query(__func__, [&] { at(out) = device_attribute(device_at(device), attribute); });
}

CUresult cuDeviceTotalMem_v2(std::size_t* out, CUdevice device) {
  return query(__func__, [&] { at(out) = device_at(device).gpu.memory; });
}

}  // extern "C"
}  // namespace cubinet::sim
