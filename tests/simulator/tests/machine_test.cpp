#include <cudaTypedefs.h>
#include <dlfcn.h>

#include "entry_points.h"
#include "fixture.h"

namespace cubinet::sim {
namespace {

class SimulatedMachine : public Simulator {
 protected:
  static std::vector<std::string> device_names() {
    std::vector<std::string> names;
    std::array<char, 64> name{};
    while (cuDeviceGetName(name.data(), name.size(), static_cast<int>(names.size())) ==
           CUDA_SUCCESS)
      names.emplace_back(name.data());
    return names;
  }
};

TEST_F(SimulatedMachine, ReplaysARecordedGpuWithItsOwnAttributesAndNoOthers) {
  const fs::path record = write("record.json", R"({
    "format": 1, "driver": {"cuda": 12040, "init_result": 0}, "answers": {},
    "devices": [{"name": "Made up", "sm": 86, "memory": 1024, "attributes": {"16": 7}}]})");
  play(machine_from_record(record));
  int value = 0;
  EXPECT_OK(cuDriverGetVersion(&value));
  EXPECT_EQ(value, 12040);
  EXPECT_OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  EXPECT_EQ(value, 7);
  EXPECT_EQ(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_THROW(machine_from_record(write("record.json", "[]")), std::runtime_error);
}

TEST_F(SimulatedMachine, TheEnvironmentDescribesIt) {
  set_variable("CUBINET_SIM_GPUS", "8.0,8.9=Some Name,12.1");
  set_variable("CUBINET_SIM_CUDA", "12090");
  set_variable("CUDA_VISIBLE_DEVICES", "2,1,7,0");
  reset();
  ASSERT_OK(cuInit(0));
  EXPECT_THAT(device_names(), testing::ElementsAre("Simulated GPU (sm_121)", "Some Name"));
  int value = 0;
  EXPECT_OK(cuDriverGetVersion(&value));
  EXPECT_EQ(value, 12090);
  EXPECT_OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 1));
  EXPECT_EQ(value, 9);
}

TEST_F(SimulatedMachine, InitFailsAsTheEnvironmentSays) {
  const std::tuple<const char*, const char*, int> cases[] = {{"CUDA_VISIBLE_DEVICES", "", 100},
                                                             {"CUBINET_SIM_INIT_ERROR", "803", 803},
                                                             {"CUBINET_SIM_INIT_ERROR", "804", 804},
                                                             {"CUBINET_SIM_GPUS", "sm_80", 999}};
  for (const auto& [name, value, error] : cases) {
    set_variable(name, value);
    reset();
    EXPECT_EQ(cuInit(0), error);
    int count = 0;
    EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
  }
}

TEST_F(SimulatedMachine, ContextsStackAndANewPrimaryContextHasANewId) {
  play({{{80}, {90}}});
  CUcontext created = nullptr;
  CUdevice device = -1;
  ASSERT_OK(cuCtxCreate_v2(&created, 0, 1));
  EXPECT_OK(cuCtxGetDevice(&device));
  EXPECT_EQ(device, 1);
  ASSERT_OK(cuCtxDestroy(created));
  EXPECT_OK(cuCtxGetDevice(&device));
  EXPECT_EQ(device, 0);

  CUcontext primary = nullptr;
  unsigned long long before = 0;
  unsigned long long after = 0;
  ASSERT_OK(cuCtxPopCurrent(&primary));
  EXPECT_EQ(cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
  ASSERT_OK(cuCtxGetId(primary, &before));
  ASSERT_OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_EQ(cuCtxGetId(primary, &after), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_EQ(use_device(0), primary);
  ASSERT_OK(cuCtxGetId(primary, &after));
  EXPECT_NE(before, after);
}

TEST_F(SimulatedMachine, MemoryIsBounded) {
  play({{{.memory = 100}}});
  CUdeviceptr address = 0;
  ASSERT_OK(cuMemAlloc(&address, 60));
  EXPECT_OK(cuMemsetD8(address + 59, 0, 1));
  EXPECT_EQ(cuMemsetD8(address + 59, 0, 2), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAlloc(&address, 60), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_OK(cuMemFree(address));
  EXPECT_EQ(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(SimulatedMachine, AnyCallCanBeMadeToFail) {
  play(gpu(80));
  CUdeviceptr address = 0;
  fail_calls("cuMemAlloc", CUDA_ERROR_UNKNOWN);
  EXPECT_EQ(cuMemAlloc(&address, 1), CUDA_ERROR_UNKNOWN);
  fail_calls("cuMemAlloc", CUDA_SUCCESS);
  EXPECT_OK(cuMemAlloc(&address, 1));
  EXPECT_EQ(calls("cuMemAlloc"), 2);
  EXPECT_THROW(calls("cuMisspelt"), std::invalid_argument);
}

TEST_F(SimulatedMachine, CallsNewerThanTheDriverAreHidden) {
  play(gpu(80, 12020));
  void* address = this;
  CUdriverProcAddressQueryResult status{};
  EXPECT_OK(cuGetProcAddress_v2("cuKernelGetParamInfo", &address, 12020, 0, &status));
  EXPECT_EQ(address, nullptr);
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT_EQ(cuKernelGetParamInfo(nullptr, 0, nullptr, nullptr),
            CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER);
}

TEST_F(SimulatedMachine, PerThreadFormsChangeTheNullStream) {
  play(gpu(90));
  constexpr auto flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  void* plain = nullptr;
  void* extended = nullptr;
  ASSERT_OK(cuGetProcAddress("cuLaunchKernel", &plain, 12000, flags));
  ASSERT_OK(cuGetProcAddress("cuLaunchKernelEx", &extended, 12000, flags));
  CUfunction paired = function(image("sm_90a.cubin"), "paired");
  const CUlaunchConfig config{2, 1, 1, 1, 1, 1};
  ASSERT_OK(reinterpret_cast<PFN_cuLaunchKernel_v4000>(plain)(paired, 2, 1, 1, 1, 1, 1, 0, nullptr,
                                                              nullptr, nullptr));
  ASSERT_OK(reinterpret_cast<PFN_cuLaunchKernelEx_v11060>(extended)(&config, paired, {}, {}));
  EXPECT_EQ(launches().at(0).stream, CU_STREAM_PER_THREAD);
  EXPECT_EQ(launches().at(1).stream, CU_STREAM_PER_THREAD);
}

// Asks the simulator and NVIDIA's own library the same questions, with no GPU in sight of either.
class LikeTheRealDriver : public Simulator {
 protected:
  void SetUp() override {
    set_variable("CUDA_VISIBLE_DEVICES", "");
    real = dlopen(test::real_libcuda().c_str(), RTLD_NOW);
    simulated = dlopen("libcuda.so.1", RTLD_NOW);
    ASSERT_NE(real, nullptr);
    ASSERT_NE(real, simulated);
    ASSERT_OK(ask(real, "cuDriverGetVersion", &cuda));
    configure(gpu(80, cuda));
  }

  template <typename... Values>
  static CUresult ask(void* driver, std::string_view symbol, Values... values) {
    void* address = dlsym(driver, std::string(symbol).c_str());
    if (!address) throw std::runtime_error(dlerror());
    return reinterpret_cast<CUresult (*)(Values...)>(address)(values...);
  }

  static std::string symbol_at(void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 && info.dli_sname ? info.dli_sname : "null";
  }

  static std::string look_up(void* driver, const std::string& name, int version) {
    void* untouched = dlsym(driver, "cuInit");
    void* first = untouched;
    void* second = untouched;
    int status = -1;
    const cuuint64_t flags = 0;
    const int v1 = ask(driver, "cuGetProcAddress", name.c_str(), &first, version, flags);
    const int v2 =
        ask(driver, "cuGetProcAddress_v2", name.c_str(), &second, version, flags, &status);
    return testing::PrintToString(std::tuple(v1, symbol_at(first), v2, symbol_at(second), status));
  }

  void* real = nullptr;
  void* simulated = nullptr;
  int cuda = 0;
};

TEST_F(LikeTheRealDriver, GetProcAddressGivesTheSameSymbolAtEveryVersion) {
  std::set<std::string> names{"cuNoSuchCall", "cuMemAlloc_v2"};
  for (const EntryPoint& entry : entry_points) names.emplace(entry.name());
  for (const std::string& name : names) {
    for (int version = 11000; version <= cuda + 10; version += version % 100 == 90 ? 910 : 10)
      EXPECT_EQ(look_up(simulated, name, version), look_up(real, name, version)) << name << version;
  }
}

TEST_F(LikeTheRealDriver, CallsFailAlikeWithNoDevice) {
  const std::string cubin = image("sm_80.cubin");
  const auto answers = [&](void* driver) {
    std::uint64_t out = 0;
    return std::vector{ask(driver, "cuDriverGetVersion", &out),
                       ask(driver, "cuDeviceGetCount", &out),
                       ask(driver, "cuDeviceGet", &out, 0),
                       ask(driver, "cuDeviceGetAttribute", &out, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0),
                       ask(driver, "cuDevicePrimaryCtxRetain", &out, 0),
                       ask(driver, "cuCtxGetCurrent", &out),
                       ask(driver, "cuCtxGetDevice", &out),
                       ask(driver, "cuStreamCreate", &out, 0),
                       ask(driver, "cuStreamGetCtx", nullptr, &out),
                       ask(driver, "cuMemAlloc_v2", &out, sizeof out),
                       ask(driver, "cuModuleLoadData", &out, cubin.data()),
                       ask(driver, "cuLibraryLoadData", &out, cubin.data(), nullptr, nullptr, 0,
                           nullptr, nullptr, 0)};
  };
  for (const char* when : {"before cuInit", "after it failed"}) {
    EXPECT_EQ(answers(simulated), answers(real)) << when;
    // On a machine with a GPU, the real library may instead disagree with the kernel module.
    EXPECT_THAT(ask(real, "cuInit", 0), testing::AnyOf(ask(simulated, "cuInit", 0), 803, 804));
  }
}

TEST_F(LikeTheRealDriver, ErrorsHaveTheSameWords) {
  for (const char* call : {"cuGetErrorName", "cuGetErrorString"}) {
    for (const int code : {0,   1,   3,   34,  35,  36,  100, 200, 201, 209, 218, 221,
                           222, 223, 400, 500, 701, 802, 803, 804, 900, 912, 990}) {
      const char* ours = "";
      const char* theirs = "";
      EXPECT_EQ(ask(simulated, call, code, &ours), ask(real, call, code, &theirs)) << code;
      EXPECT_STREQ(ours, theirs) << code;
    }
  }
}

}  // namespace
}  // namespace cubinet::sim
