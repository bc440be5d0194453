#include "questions/asking.h"

namespace cubinet::kit {
namespace {

Answer run_function(CUfunction function, CUdeviceptr built_as) {
  Counter counter;
  counter.launch(function);
  if (counter.read() != 1) return "launches, but computes nothing";
  struct {
    int is_ptx, sm, is_specific;
  } image{};
  MUST(cuMemcpyDtoH, &image, built_as, sizeof image);
  return (image.is_ptx != 0 ? "runs compute_" : "runs sm_") + std::to_string(image.sm) +
         (image.is_specific != 0 ? "a" : "");
}

}  // namespace

int cuda_level() {
  int level = 0;
  MUST(cuDriverGetVersion, &level);
  return level;
}

int attribute(CUdevice_attribute which, int device) {
  int value = 0;
  MUST(cuDeviceGetAttribute, &value, which, device);
  return value;
}

int sm_of(int device) {
  return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

std::string name_of(int device) {
  char name[256] = "";
  MUST(cuDeviceGetName, name, sizeof name, device);
  return name;
}

int start() {
  MUST(cuInit, 0);
  MUST(cuCtxSetCurrent, primary_context(0));
  return sm_of(0);
}

Answer outcome(const std::function<Answer()>& attempt) {
  try {
    return attempt();
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
}

CUmodule load_module(const std::string& image) {
  CUmodule module = nullptr;
  MUST(cuModuleLoadData, &module, image.c_str());
  return module;
}

CUlibrary load_library(const std::string& image) {
  CUlibrary library = nullptr;
  MUST(cuLibraryLoadData, &library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  return library;
}

CUfunction function_in(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  MUST(cuModuleGetFunction, &function, module, name);
  return function;
}

CUfunction function_in(CUlibrary library) {
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  MUST(cuLibraryGetKernel, &kernel, library, "count_threads");
  MUST(cuKernelGetFunction, &function, kernel);
  return function;
}

Counter::Counter() {
  MUST(cuMemAlloc, &address_, sizeof(int));
  MUST(cuMemsetD32, address_, 0, 1);
  must(DRIVER(cuCtxSynchronize)(), "cuCtxSynchronize");
}

void Counter::launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned block,
                     CUstream stream) {
  void* arguments[] = {&address_};
  MUST(cuLaunchKernel, function, grid_x, grid_y, 1, block, 1, 1, 0, stream, arguments, nullptr);
}

int Counter::read() const {
  int count = 0;
  must(DRIVER(cuCtxSynchronize)(), "cuCtxSynchronize");
  MUST(cuMemcpyDtoH, &count, address_, sizeof count);
  return count;
}

Answer run(CUmodule module) {
  CUfunction function = function_in(module);
  CUdeviceptr built_as = 0;
  MUST(cuModuleGetGlobal, &built_as, nullptr, module, "built_as");
  return run_function(function, built_as);
}

Answer run(CUlibrary library) {
  CUfunction function = function_in(library);
  CUdeviceptr built_as = 0;
  MUST(cuLibraryGetGlobal, &built_as, nullptr, library, "built_as");
  return run_function(function, built_as);
}

Answer run_both_ways(const std::string& image) {
  const Answer module = outcome([&] { return run(load_module(image)); });
  const Answer library = outcome([&] { return run(load_library(image)); });
  return module == library ? module : "module: " + module + "; library: " + library;
}

}  // namespace cubinet::kit
