// Attributes and parameter layouts of kernels and functions.
#include <algorithm>

#include "driver.h"

namespace cubinet::sim {
namespace {

/// What the code alone says.
Attributes built_in_attributes(const Cubin& cubin, const KernelCode& code) {
  const Dim3 cluster = code.required_cluster.value_or(Dim3{});
  std::uint64_t threads = std::min(max_block_threads, threads_that_fit(code.registers));
  for (const auto& declared : {code.launch_bounds, code.required_block})
    if (declared) threads = std::min(threads, volume(*declared));
  return {
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, threads},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, code.static_shared_memory},
      {CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, cubin.constant_bytes},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, code.frame_bytes},
      {CU_FUNC_ATTRIBUTE_NUM_REGS, code.registers},
      {CU_FUNC_ATTRIBUTE_PTX_VERSION, cubin.source_sm},
      {CU_FUNC_ATTRIBUTE_BINARY_VERSION, cubin.target.sm},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
       std::max(0, default_shared_memory - code.static_shared_memory)},
      {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1},
      {CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, code.explicit_cluster},
      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, cluster[0]},
      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, cluster[1]},
      {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, cluster[2]},
      {CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 0},
      {CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 0},
  };
}

int first_value(CUfunction_attribute attribute, std::initializer_list<Attributes> layers) {
  for (const Attributes& layer : layers)
    if (const auto found = layer.find(attribute); found != layer.end()) return found->second;
  throw Failure{CUDA_ERROR_INVALID_VALUE};
}

void check_setting(const KernelCode& code, int device, CUfunction_attribute attribute, int value) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      require(value >= 0 &&
              value <= device_attribute(device_at(device),
                                        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                           code.static_shared_memory);
      break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      require(value >= -1 && value <= 100);
      break;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      require(!code.required_cluster, CUDA_ERROR_NOT_PERMITTED);
      [[fallthrough]];
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      require(value >= 0);
      break;
    default:
      throw Failure{CUDA_ERROR_INVALID_VALUE};
  }
}

const KernelCode& code_in(const Cubin& cubin, const Kernel& kernel) {
  require(cubin.kernels.contains(kernel.name), CUDA_ERROR_NOT_FOUND);
  return cubin.kernels.at(kernel.name);
}

void give_parameter(const KernelCode& code, std::size_t index, std::size_t* out_offset,
                    std::size_t* out_size) {
  require(index < code.parameters.size());
  at(out_offset) = code.parameters[index].offset;
  if (out_size) *out_size = code.parameters[index].size;
}

}  // namespace

int attribute_of(const Function& function, CUfunction_attribute attribute) {
  const Module& module = *function.module;
  const auto kernel = module.library->kernels.find(function.name);
  const Attributes of_kernel = kernel == module.library->kernels.end()
                                   ? Attributes{}
                                   : kernel->second->attributes[module.context->device];
  return first_value(attribute, {function.attributes, of_kernel,
                                 built_in_attributes(module.cubin, *function.code)});
}

extern "C" {

CUresult cuFuncGetName(const char** out, CUfunction function) {
  return call(__func__, [&] { at(out) = live<Function>(function).name.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* out_offset,
                            std::size_t* out_size) {
  return call(__func__,
              [&] { give_parameter(*live<Function>(function).code, index, out_offset, out_size); });
}

CUresult cuFuncGetAttribute(int* out, CUfunction_attribute attribute, CUfunction function) {
  return call(__func__, [&] { at(out) = attribute_of(live<Function>(function), attribute); });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return call(__func__, [&] {
    auto& function = live<Function>(handle);
    check_setting(*function.code, function.module->context->device, attribute, value);
    function.attributes[attribute] = value;
  });
}

CUresult cuKernelGetName(const char** out, CUkernel kernel) {
  return call(__func__, [&] { at(out) = live<Kernel>(kernel).name.c_str(); });
}

CUresult cuKernelGetParamInfo(CUkernel handle, std::size_t index, std::size_t* out_offset,
                              std::size_t* out_size) {
  return call(__func__, [&] {
    const auto& kernel = live<Kernel>(handle);
    const Cubin cubin = code_for(*kernel.library, current_device_or_first());
    give_parameter(code_in(cubin, kernel), index, out_offset, out_size);
  });
}

CUresult cuKernelGetAttribute(int* out, CUfunction_attribute attribute, CUkernel handle,
                              CUdevice device) {
  return call(__func__, [&] {
    auto& kernel = live<Kernel>(handle);
    const Cubin cubin = code_for(*kernel.library, device);
    at(out) = first_value(
        attribute, {kernel.attributes[device], built_in_attributes(cubin, code_in(cubin, kernel))});
  });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel handle,
                              CUdevice device) {
  return call(__func__, [&] {
    auto& kernel = live<Kernel>(handle);
    check_setting(code_in(code_for(*kernel.library, device), kernel), device, attribute, value);
    kernel.attributes[device][attribute] = value;
  });
}

}  // extern "C"
}  // namespace cubinet::sim
