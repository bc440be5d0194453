// CUDA's error numbers, with the driver's and the runtime's name for each.
#pragma once

#include <string_view>

#include "util/diagnostic.h"

namespace cubinet::diagnose {

struct CudaError {
  int number = 0;
  std::string_view driver_name;   // empty if only the runtime has it
  std::string_view runtime_name;  // empty if only the driver has it
  std::string_view message;       // cudaGetErrorString's
  Code code = code::internal;
  std::string_view cause;  // empty if the code's page, or the message, says all that we know
  std::string_view fix;
};

const std::vector<CudaError>& cuda_errors();
// These return null if there is none.
const CudaError* find_cuda_error(int number);
// In any letter case, with or without `CUDA_ERROR_` or `cudaError`.
const CudaError* find_cuda_error(std::string_view name);

}  // namespace cubinet::diagnose
