#include <bit>
#include <cstring>
#include <thread>

#include "fixture.h"

namespace cubinet::sim {
namespace {

class SimulatedLaunch : public Simulator {
 protected:
  static CUresult launch_clusters(CUfunction code, unsigned blocks, unsigned cluster) {
    CUlaunchAttribute attribute{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    attribute.value.clusterDim = {cluster, 1, 1};
    const CUlaunchConfig config{blocks, 1, 1, 32, 1, 1, 0, nullptr, &attribute, 1};
    CUdeviceptr pointer = 0;
    void* parameters[] = {&pointer};
    return cuLaunchKernelEx(&config, code, parameters, nullptr);
  }
};

struct ScaleParameters {
  CUdeviceptr data;
  char index;
  char padding[7];
  double factor;
};

TEST_F(SimulatedLaunch, IsRecordedAndTraced) {
  play({.gpus = {{90}, {86}}, .trace_file = write("trace", "")});
  use_device(1);
  CUfunction scale = function(image("sm_80.cubin"), "scale");
  ScaleParameters values{0x1234, 2, {}, 1.5};
  void* pointers[] = {&values.data, &values.index, &values.factor};
  ASSERT_OK(cuLaunchKernel(scale, 1, 2, 3, 4, 5, 6, 7, CU_STREAM_PER_THREAD, pointers, nullptr));

  const auto bytes = std::bit_cast<std::array<std::byte, sizeof values>>(values);
  EXPECT_THAT(launches(),
              testing::ElementsAre(testing::FieldsAre(
                  "scale", 1, "sm_80", Dim3{1, 2, 3}, Dim3{4, 5, 6}, Dim3{1, 1, 1}, 7,
                  CU_STREAM_PER_THREAD, testing::ElementsAreArray(bytes), false, testing::_)));
  EXPECT_EQ(read("trace"),
            "load device=1 kind=cubin target=sm_80 result=0\n"
            "launch kernel=scale device=1 target=sm_80 grid=1,2,3 block=4,5,6 cluster=1,1,1 "
            "shared=7\n");
}

TEST_F(SimulatedLaunch, TheExecutorGetsAParameterBufferAndDeviceMemory) {
  play(gpu(80));
  set_executor([](const Launch& call) {
    ScaleParameters seen{};
    std::memcpy(&seen, call.parameters.data(), sizeof seen);
    *std::bit_cast<float*>(seen.data) *= static_cast<float>(seen.factor);
  });
  float value = 2;
  ScaleParameters values{.factor = 1.5};
  ASSERT_OK(cuMemAlloc(&values.data, sizeof value));
  ASSERT_OK(cuMemcpyHtoD(values.data, &value, sizeof value));
  std::size_t size = sizeof values;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &values, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  CUfunction scale = function(image("sm_80.cubin"), "scale");
  ASSERT_OK(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  ASSERT_OK(cuMemcpyDtoH(&value, values.data, sizeof value));
  EXPECT_EQ(value, 3);

  --size;
  EXPECT_EQ(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra),
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

TEST_F(SimulatedLaunch, BlocksKeepWithinLaunchBounds) {
  play(gpu(80));
  CUfunction bounded = function(image("sm_80.cubin"), "bounded");
  EXPECT_OK(launch(bounded, 128));
  for (const unsigned threads : {0, 129, 1025})
    EXPECT_EQ(launch(bounded, threads), CUDA_ERROR_INVALID_VALUE) << threads;
  EXPECT_EQ(launches().size(), 1);
}

TEST_F(SimulatedLaunch, BlocksKeepWithinTheRegisterFile) {
  // Volatile accesses keep their order, so all hundred values are alive at once.
  std::string ptx =
      ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry hungry(.param .u64 p) {\n"
      ".reg .u64 a; .reg .u32 r<100>; ld.param.u64 a, [p];\n";
  for (int i = 0; i < 100; ++i) ptx += "ld.volatile.global.u32 r" + std::to_string(i) + ", [a];\n";
  for (int i = 0; i < 100; ++i) ptx += "st.volatile.global.u32 [a], r" + std::to_string(i) + ";\n";
  play(gpu(80));
  CUfunction hungry = function(ptx + "ret; }", "hungry");
  EXPECT_OK(launch(hungry, 512));
  EXPECT_EQ(launch(hungry, 1024), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

TEST_F(SimulatedLaunch, LargeSharedMemoryNeedsAnOptInPerDevice) {
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  constexpr int declared = 1200;
  constexpr int most = 99 * 1024 - declared;
  play({{{86}, {80}}});
  CUkernel bounded = kernel(library(image("sm_80.cubin")), "bounded");
  EXPECT_OK(launch(bounded, 32, 48 * 1024 - declared));
  EXPECT_EQ(launch(bounded, 32, 48 * 1024 - declared + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuKernelSetAttribute(limit, most + 1, bounded, 0), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuKernelSetAttribute(limit, most, bounded, 0));
  EXPECT_OK(launch(bounded, 32, most));

  use_device(1);
  EXPECT_EQ(launch(bounded, 32, most), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuFuncSetAttribute(function(bounded), limit, 160 * 1024));
  ASSERT_OK(cuKernelSetAttribute(limit, 0, bounded, 1));
  EXPECT_OK(launch(bounded, 32, 160 * 1024)) << "the function's own setting wins";
}

TEST_F(SimulatedLaunch, ClustersMustSuitTheGridTheKernelAndTheGpu) {
  constexpr auto invalid = CUDA_ERROR_INVALID_CLUSTER_SIZE;
  play({{{90}, {80}}});
  CUfunction paired = function(image("sm_90a.cubin"), "paired");
  EXPECT_EQ(launch(paired), invalid);
  EXPECT_EQ(launch_clusters(paired, 4, 4), invalid);
  EXPECT_OK(launch_clusters(paired, 4, 2));

  CUfunction any = function(image("sm_90a.cubin"), "bounded");
  EXPECT_EQ(launch_clusters(any, 6, 4), invalid);
  EXPECT_EQ(launch_clusters(any, 16, 16), invalid);
  ASSERT_OK(cuFuncSetAttribute(any, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  EXPECT_OK(launch_clusters(any, 16, 16));
  EXPECT_EQ(launches().back().cluster, (Dim3{16, 1, 1}));

  use_device(1);
  EXPECT_EQ(launch_clusters(function(image("sm_80.cubin"), "bounded"), 2, 2), invalid);
}

TEST_F(SimulatedLaunch, BlocksAreClustersMakesTheGridCountThem) {
  const auto with = [](const std::string& directive) {
    return function(".version 9.0\n.target sm_90\n.address_size 64\n.visible .entry run()\n" +
                        directive + "\n.reqntid 64, 1, 1\n.reqnctapercluster 2, 1, 1\n{ ret; }",
                    "run");
  };
  const auto start = [](CUfunction code, unsigned grid, unsigned threads) {
    return cuLaunchKernel(code, grid, 1, 1, threads, 1, 1, 0, nullptr, nullptr, nullptr);
  };
  play({.gpus = {{90}}, .cuda = 13000, .ptxas = test::nvcc("13.2").replace_filename("ptxas")});
  ASSERT_OK(start(with(".blocksareclusters"), 3, 1));
  EXPECT_EQ(launches().back().grid, (Dim3{6, 1, 1}));
  EXPECT_EQ(launches().back().block, (Dim3{64, 1, 1}));
  EXPECT_EQ(start(with(".blocksareclusters"), 1U << 30, 1), CUDA_ERROR_INVALID_VALUE);

  EXPECT_EQ(start(with(""), 3, 64), CUDA_ERROR_INVALID_CLUSTER_SIZE);
  ASSERT_OK(start(with(""), 4, 64));
  EXPECT_EQ(launches().back().grid, (Dim3{4, 1, 1}));
}

TEST_F(SimulatedLaunch, AnExplicitClusterNeedsASize) {
  play(gpu(90));
  CUfunction code = function(
      ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry run() .explicitcluster "
      "{ret;}",
      "run");
  EXPECT_EQ(launch(code), CUDA_ERROR_INVALID_CLUSTER_SIZE);
  EXPECT_OK(launch_clusters(code, 1, 1));
}

TEST_F(SimulatedLaunch, AKernelFollowsItsStreamButAFunctionKeepsToItsContext) {
  play({{{80}, {86}}, 13000});
  CUstream first = nullptr;
  ASSERT_OK(cuStreamCreate(&first, 0));
  use_device(1);
  CUkernel bounded = kernel(library(image("sm_80.cubin")), "bounded");
  ASSERT_OK(launch(bounded, 32, 0, first));
  EXPECT_EQ(launches().at(0).device, 0);
  EXPECT_EQ(launch(function(bounded), 32, 0, first), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(SimulatedLaunch, BeforeCuda13TheStreamsContextMayHaveToBeCurrent) {
  for (const bool is_needed : {true, false}) {
    play({.gpus = {{80}, {86}}, .cuda = 12090, .launches_need_current_context = is_needed});
    CUkernel run = kernel(
        library(".version 8.0\n.target sm_80\n.address_size 64\n.entry run() {ret;}"), "run");
    CUstream first = nullptr;
    CUgraph graph = nullptr;
    ASSERT_OK(cuStreamCreate(&first, 0));
    ASSERT_OK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    EXPECT_OK(launch(run, 32, 0, first));
    use_device(1);
    EXPECT_EQ(launch(run, 32, 0, first), is_needed ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS);
    EXPECT_EQ(cuStreamEndCapture(first, &graph),
              is_needed ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS);
  }
}

TEST_F(SimulatedLaunch, FunctionsDieWithTheirContextOrLibrary) {
  play(gpu(80));
  CUlibrary code = library(image("sm_80.cubin"));
  CUfunction old = function(kernel(code, "bounded"));
  ASSERT_OK(cuDevicePrimaryCtxReset(0));
  use_device(0);
  EXPECT_EQ(launch(old), CUDA_ERROR_INVALID_HANDLE);
  CUfunction fresh = function(kernel(code, "bounded"));
  EXPECT_OK(launch(fresh));
  ASSERT_OK(cuLibraryUnload(code));
  EXPECT_EQ(launch(fresh), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(SimulatedLaunch, NothingIsRecordedWhileRecordingIsOff) {
  play(gpu(80));
  CUfunction bounded = function(image("sm_80.cubin"), "bounded");
  const auto before = total_calls();
  set_recording(false);
  CUdevice device = -1;
  EXPECT_OK(cuCtxGetDevice(&device));
  EXPECT_OK(launch(bounded));
  EXPECT_EQ(device, 0);
  EXPECT_EQ(total_calls(), before);
  EXPECT_TRUE(launches().empty());
}

TEST_F(SimulatedLaunch, ManyThreadsShareOneLoadPerDevice) {
  play({{{80}, {90}}});
  CUkernel bounded = kernel(library(fatbin({"sm_80.cubin", "compute_80.ptx"})), "bounded");
  {
    std::vector<std::jthread> threads(32);
    for (int i = 0; i < 32; ++i) {
      threads[i] = std::jthread([=] {
        use_device(i % 2);
        for (int round = 0; round < 20; ++round) {
          CUdevice device = -1;
          EXPECT_OK(cuCtxGetDevice(&device));
          EXPECT_EQ(device, i % 2);
          EXPECT_OK(launch(bounded, 32, 0, CU_STREAM_PER_THREAD));
        }
      });
    }
  }
  EXPECT_EQ(loads().size(), 2);
  EXPECT_EQ(calls("cuLaunchKernel"), 640);
  for (const Launch& each : launches())
    EXPECT_EQ(each.target, each.device == 0 ? "sm_80" : "compute_80");
}

}  // namespace
}  // namespace cubinet::sim
