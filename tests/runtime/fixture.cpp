#include "fixture.h"

#include <utility>

namespace cubinet::test {

Runtime::Runtime() {
  cubinet_set_log(
      [](cubinet_log_level level, const char* message, void* self) {
        if (level == CUBINET_LOG_WARNING)
          static_cast<Runtime*>(self)->warnings.emplace_back(message);
      },
      this);
  boot_gpus({80});
}

Runtime::~Runtime() {
  cubinet_bundle_close(bundle);
  cubinet_set_log(nullptr, nullptr);
  for (const char* name : variables_) unsetenv(name);
}

void Runtime::boot(const sim::Machine& machine, const cubinet_embedded& embedded) {
  cubinet_bundle_close(std::exchange(bundle, nullptr));
  sim::configure(machine);
  ASSERT_THAT(cubinet_bundle_open_embedded(&embedded, &bundle), Succeeds());
}

void Runtime::boot_gpus(const std::vector<int>& sms, int cuda) {
  sim::Machine machine{.cuda = cuda};
  for (const int sm : sms) machine.gpus.push_back({sm, "Model " + std::to_string(sm)});
  boot(machine);
}

void Runtime::set_variable(const char* name, const char* value) {
  setenv(name, value, 1);
  variables_.push_back(name);
}

CUcontext Runtime::use_device(int device) {
  CUcontext context = nullptr;
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
  EXPECT_EQ(cuDevicePrimaryCtxRetain(&context, device), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
  return context;
}

CUcontext Runtime::create_context(int device) {
  // The plain name takes other parameters in each release of cuda.h.
  CUresult (*create)(CUcontext*, unsigned, CUdevice) = nullptr;
  CUcontext context = nullptr;
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
  cuGetProcAddress("cuCtxCreate", reinterpret_cast<void**>(&create), 11000, 0, nullptr);
  EXPECT_EQ(create(&context, 0, device), CUDA_SUCCESS);
  return context;
}

CUstream Runtime::stream_on(int device) {
  use_device(device);
  CUstream stream = nullptr;
  EXPECT_EQ(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  return stream;
}

std::vector<std::string> Runtime::loaded() {
  std::vector<std::string> all;
  for (const sim::Load& load : sim::loads())
    if (load.result == CUDA_SUCCESS) all.push_back(std::to_string(load.device) + ":" + load.target);
  return all;
}

std::vector<std::string> Runtime::launched() {
  std::vector<std::string> all;
  for (const sim::Launch& each : sim::launches())
    all.push_back(std::to_string(each.device) + ":" + each.target);
  return all;
}

cubinet_kernel* Runtime::kernel(const char* name, const char* module) const {
  cubinet_kernel* found = nullptr;
  EXPECT_THAT(cubinet_bundle_find_kernel(bundle, module, name, &found), Succeeds());
  return found;
}

cubinet_status Runtime::load(const char* name) const {
  return cubinet_kernel_load(kernel(name), nullptr, nullptr);
}

std::string Runtime::choice(cubinet_kernel* kernel, CUstream stream) {
  const cubinet_choice* chosen = nullptr;
  if (cubinet_kernel_load(kernel, stream, &chosen) != CUBINET_OK) return cubinet_last_error();
  return std::string(chosen->target) + " of " + chosen->source;
}

cubinet_launch Runtime::one_thread(CUstream stream) {
  return {.struct_size = sizeof(cubinet_launch),
          .stream = stream,
          .grid = {1, 1, 1},
          .block = {1, 1, 1}};
}

cubinet_status Runtime::launch(cubinet_kernel* kernel, cubinet_launch request) {
  request.struct_size = sizeof request;
  const uint64_t pointer = 0;
  const void* argument = &pointer;
  const size_t size = sizeof pointer;
  return cubinet_kernel_launch(kernel, &request, &argument, &size, 1);
}

cubinet_status Runtime::launch_count(const cubinet_launch& request) const {
  return cubinet_kernel_launch(kernel("count"), &request, nullptr, nullptr, 0);
}

}  // namespace cubinet::test
