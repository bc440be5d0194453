// cuGetProcAddress: the version asked for selects the signature, and the flags the default stream.
#include "driver.h"

namespace cubinet::sim {
namespace {

template <typename T>
T with_per_thread_stream(T argument) {
  return argument;
}

CUstream with_per_thread_stream(CUstream stream) { return stream ? stream : CU_STREAM_PER_THREAD; }

template <auto Legacy, typename... Arguments>
CUresult per_thread_form(Arguments... arguments) {
  return Legacy(with_per_thread_stream(arguments)...);
}

template <>
CUresult per_thread_form<cuLaunchKernelEx>(const CUlaunchConfig* config, CUfunction function,
                                           void** parameters, void** extra) {
  if (!config) return cuLaunchKernelEx(config, function, parameters, extra);
  CUlaunchConfig copy = *config;
  copy.hStream = with_per_thread_stream(copy.hStream);
  return cuLaunchKernelEx(&copy, function, parameters, extra);
}

struct Addresses {
  void* legacy;
  void* per_thread;
};

template <auto Legacy, EntryPoint::Trait Trait>
Addresses addresses_of() {
  decltype(Legacy) per_thread = Legacy;
  if constexpr (Trait == EntryPoint::per_thread) per_thread = per_thread_form<Legacy>;
  return {reinterpret_cast<void*>(Legacy), reinterpret_cast<void*>(per_thread)};
}

CUdriverProcAddressQueryResult look_up(const char* name, int version, cuuint64_t flags,
                                       void*& address) {
#define CUBINET_SIM_ROW(symbol, since, trait) addresses_of<symbol, EntryPoint::trait>(),
  static const std::array addresses{CUBINET_SIM_ENTRY_POINTS(CUBINET_SIM_ROW)};

  const int cuda = driver().machine.cuda;
  require(name != nullptr && version <= cuda);
  const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  address = nullptr;
  auto status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  for (std::size_t row = 0; row < entry_points.size(); ++row) {
    const EntryPoint& entry = entry_points[row];
    if (entry.name() != name || entry.since > cuda) continue;
    if (driver().injected_errors[row] == CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER) continue;
    if (entry.since <= version)
      address = per_thread ? addresses[row].per_thread : addresses[row].legacy;
    status = address ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  return status;
}

}  // namespace

extern "C" {

CUresult cuGetProcAddress(const char* name, void** out, int version, cuuint64_t flags) {
  return query(__func__, [&] {
    void* address = nullptr;
    look_up(name, version, flags, address);
    require(address != nullptr, CUDA_ERROR_NOT_FOUND);
    at(out) = address;
  });
}

CUresult cuGetProcAddress_v2(const char* name, void** out, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* out_status) {
  return query(__func__, [&] {
    const auto status = look_up(name, version, flags, at(out));
    if (out_status) *out_status = status;
  });
}

}  // extern "C"
}  // namespace cubinet::sim
