// Names and descriptions, as the real driver words them, of the errors that a loader may meet.
#include <algorithm>

#include "driver.h"

namespace cubinet::sim {
namespace {

struct ErrorText {
  CUresult code;
  const char* name;
  const char* description;
};

#define CUBINET_SIM_ERROR(code, description) {code, #code, description}
constexpr ErrorText errors[] = {
    CUBINET_SIM_ERROR(CUDA_SUCCESS, "no error"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    CUBINET_SIM_ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    CUBINET_SIM_ERROR(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    CUBINET_SIM_ERROR(CUDA_ERROR_DEINITIALIZED, "driver shutting down"),
    CUBINET_SIM_ERROR(CUDA_ERROR_STUB_LIBRARY, "CUDA driver is a stub library"),
    CUBINET_SIM_ERROR(CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                      "API call is not supported in the installed CUDA driver"),
    CUBINET_SIM_ERROR(CUDA_ERROR_DEVICE_UNAVAILABLE,
                      "CUDA-capable device(s) is/are busy or unavailable"),
    CUBINET_SIM_ERROR(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    CUBINET_SIM_ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU,
                      "no kernel image is available for execution on the device"),
    CUBINET_SIM_ERROR(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error encountered"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
    CUBINET_SIM_ERROR(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "PTX JIT compiler library not found"),
    CUBINET_SIM_ERROR(CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                      "the provided PTX was compiled with an unsupported toolchain."),
    CUBINET_SIM_ERROR(CUDA_ERROR_JIT_COMPILATION_DISABLED, "PTX JIT compilation was disabled"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_SOURCE, "device kernel image is invalid"),
    CUBINET_SIM_ERROR(CUDA_ERROR_SHARED_OBJECT_INIT_FAILED, "shared object initialization failed"),
    CUBINET_SIM_ERROR(CUDA_ERROR_OPERATING_SYSTEM,
                      "OS call failed or operation not supported on this OS"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    CUBINET_SIM_ERROR(CUDA_ERROR_ILLEGAL_STATE,
                      "the operation cannot be performed in the present state"),
    CUBINET_SIM_ERROR(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    CUBINET_SIM_ERROR(CUDA_ERROR_NOT_READY, "device not ready"),
    CUBINET_SIM_ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    CUBINET_SIM_ERROR(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                      "too many resources requested for launch"),
    CUBINET_SIM_ERROR(CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    CUBINET_SIM_ERROR(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    CUBINET_SIM_ERROR(CUDA_ERROR_NOT_PERMITTED, "operation not permitted"),
    CUBINET_SIM_ERROR(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
    CUBINET_SIM_ERROR(CUDA_ERROR_SYSTEM_NOT_READY, "system not yet initialized"),
    CUBINET_SIM_ERROR(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
                      "system has unsupported display driver / cuda driver combination"),
    CUBINET_SIM_ERROR(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE,
                      "forward compatibility was attempted on non supported HW"),
    CUBINET_SIM_ERROR(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                      "operation not permitted when stream is capturing"),
    CUBINET_SIM_ERROR(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                      "operation failed due to a previous error during capture"),
    CUBINET_SIM_ERROR(
        CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
        "operation would make the legacy stream depend on a capturing blocking stream"),
    CUBINET_SIM_ERROR(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
                      "attempt to terminate a thread-local capture sequence from another thread"),
    CUBINET_SIM_ERROR(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                      "a kernel launch error has occurred due to cluster misconfiguration"),
    CUBINET_SIM_ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
};

void describe(CUresult code, const char* ErrorText::* field, const char*& out) {
  const ErrorText* found = std::ranges::find(errors, code, &ErrorText::code);
  out = found == std::end(errors) ? nullptr : found->*field;
  require(out != nullptr);
}

}  // namespace

extern "C" {

CUresult cuGetErrorName(CUresult code, const char** out) {
  return query(__func__, [&] { describe(code, &ErrorText::name, at(out)); });
}

CUresult cuGetErrorString(CUresult code, const char** out) {
  return query(__func__, [&] { describe(code, &ErrorText::description, at(out)); });
}

}  // extern "C"
}  // namespace cubinet::sim
