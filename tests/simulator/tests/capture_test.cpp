#include <thread>

#include "fixture.h"

namespace cubinet::sim {
namespace {

class SimulatedCapture : public Simulator {
 protected:
  void SetUp() override {
    play(gpu(80));
    bounded = kernel(library(image("sm_80.cubin")), "bounded");
    ASSERT_OK(cuStreamCreate(&stream, 0));
  }

  static CUresult allocate_on_another_thread() {
    CUresult result = CUDA_ERROR_UNKNOWN;
    std::thread([&] {
      use_device(0);
      CUdeviceptr address = 0;
      result = cuMemAlloc(&address, 4);
    }).join();
    return result;
  }

  CUkernel bounded = nullptr;
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
};

TEST_F(SimulatedCapture, LaunchesRunEachTimeTheGraphDoes) {
  ASSERT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  ASSERT_OK(launch(bounded, 64, 0, stream));
  ASSERT_OK(cuStreamEndCapture(stream, &graph));
  EXPECT_TRUE(launches().empty());

  CUgraphExec executable = nullptr;
  ASSERT_OK(cuGraphInstantiate(&executable, graph, 0));
  ASSERT_OK(cuGraphDestroy(graph));
  ASSERT_OK(cuGraphLaunch(executable, stream));
  ASSERT_OK(cuGraphLaunch(executable, nullptr));
  ASSERT_EQ(launches().size(), 2);
  EXPECT_TRUE(launches()[1].from_graph);
  EXPECT_EQ(launches()[1].block[0], 64);
  EXPECT_EQ(launches()[1].stream, nullptr);
}

TEST_F(SimulatedCapture, UnsafeCallsInvalidateItUnlessTheThreadIsRelaxed) {
  const std::string cubin = image("sm_80.cubin");
  CUlibrary code = nullptr;
  CUfunction loaded = nullptr;
  CUdeviceptr address = 0;
  const std::function<CUresult()> unsafe_calls[] = {
      [&] { return cuLibraryLoadData(&code, cubin.c_str(), {}, {}, 0, {}, {}, 0); },
      [&] { return cuKernelGetFunction(&loaded, bounded); },
      [&] { return cuMemAlloc(&address, 4); }, [&] { return cuMemFree(address); }};
  for (const auto& unsafe_call : unsafe_calls) {
    ASSERT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    EXPECT_EQ(unsafe_call(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    ASSERT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    ASSERT_OK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT_OK(unsafe_call());
    ASSERT_OK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT_OK(cuStreamEndCapture(stream, &graph));
  }
}

TEST_F(SimulatedCapture, OnlyAGlobalCaptureBindsOtherThreads) {
  ASSERT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  EXPECT_OK(allocate_on_another_thread());
  ASSERT_OK(cuStreamEndCapture(stream, &graph));

  ASSERT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_EQ(allocate_on_another_thread(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(launch(bounded, 32, 0, stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_F(SimulatedCapture, TheLegacyStreamCannotTakePart) {
  EXPECT_EQ(cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_RELAXED),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  ASSERT_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  EXPECT_EQ(launch(bounded), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  CUstreamCaptureStatus status{};
  ASSERT_OK(cuStreamIsCapturing(stream, &status));
  EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
}

}  // namespace
}  // namespace cubinet::sim
