// Streams, contexts and capture.
#include <thread>

#include "fixture.h"

namespace cubinet::test {
namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  EXPECT_EQ(cuCtxGetCurrent(&context), CUDA_SUCCESS);
  return context;
}

bool primary_is_active(int device) {
  unsigned flags = 0;
  int active = 0;
  EXPECT_EQ(cuDevicePrimaryCtxGetState(device, &flags, &active), CUDA_SUCCESS);
  return active != 0;
}

using Contexts = Runtime;

TEST_F(Contexts, AThreadWithNoneGetsThePrimaryContextOfDeviceZero) {
  boot_gpus({80, 90});
  ASSERT_THAT(launch_count(), Succeeds());
  CUcontext adopted = current_context();
  EXPECT_EQ(adopted, use_device(0));
  use_device(1);
  std::thread([&] { EXPECT_THAT(launch_count(), Succeeds()); }).join();
  EXPECT_THAT(launched(), ElementsAre("0:sm_80", "0:sm_80"));
}

TEST_F(Contexts, DefaultStreamsFollowTheCurrentContext) {
  boot_gpus({80, 90});
  use_device(1);
  ASSERT_THAT(launch_count(one_thread(CU_STREAM_LEGACY)), Succeeds());
  EXPECT_FALSE(primary_is_active(0));
  use_device(0);
  ASSERT_THAT(launch_count(one_thread(CU_STREAM_PER_THREAD)), Succeeds());
  EXPECT_THAT(launched(), ElementsAre("1:sm_90", "0:sm_80"));
}

TEST_F(Contexts, AStreamOutranksTheCurrentContextAndLeavesItAlone) {
  boot_gpus({80, 90});
  CUstream stream = stream_on(1);
  CUcontext first = use_device(0);
  ASSERT_THAT(launch_count(one_thread(stream)), Succeeds());
  EXPECT_EQ(current_context(), first);
  sim::fail_calls("cuLibraryGetKernel", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_NE(launch(kernel("staged"), one_thread(stream)), CUBINET_OK);
  EXPECT_EQ(current_context(), first);
  EXPECT_THAT(launched(), ElementsAre("1:sm_90"));
}

TEST_F(Contexts, ThoseThatComeAndGoAreServedWithoutAPrimaryOne) {
  boot_gpus({80, 90});
  for (const int device : {1, 0, 1}) {
    CUcontext context = create_context(device);
    CUstream stream = nullptr;
    ASSERT_EQ(cuStreamCreate(&stream, 0), CUDA_SUCCESS);
    EXPECT_THAT(launch_count(one_thread(stream)), Succeeds());
    ASSERT_EQ(cuCtxDestroy(context), CUDA_SUCCESS);
  }
  EXPECT_THAT(launched(), ElementsAre("1:sm_90", "0:sm_80", "1:sm_90"));
  EXPECT_FALSE(primary_is_active(0) || primary_is_active(1));
}

TEST_F(Contexts, LaunchesGoOnAfterADeviceReset) {
  boot_gpus({86, 80});
  use_device(1);
  ASSERT_THAT(launch(tiles(), {.grid = {1, 1, 1}}), Succeeds());
  ASSERT_EQ(cuDevicePrimaryCtxReset(1), CUDA_SUCCESS);
  EXPECT_THAT(launch(tiles(), {.grid = {1, 1, 1}}), Succeeds());
  ASSERT_EQ(cuDevicePrimaryCtxReset(1), CUDA_SUCCESS);
  EXPECT_THAT(launch_count(), Succeeds());
  EXPECT_THAT(launched(), ElementsAre("1:sm_80", "1:sm_80", "1:sm_80"));
}

TEST_F(Contexts, AClosedBundleKeepsNoneOfTheCallersAlive) {
  use_device(0);
  ASSERT_THAT(launch_count(), Succeeds());
  cubinet_bundle_close(std::exchange(bundle, nullptr));
  ASSERT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_SUCCESS);
  EXPECT_FALSE(primary_is_active(0));
}

// On a driver that needs the stream's context to be current, and on one that does not.
class Cuda12Driver : public Runtime, public testing::WithParamInterface<bool> {
 protected:
  void boot_with(std::vector<sim::Gpu> gpus) {
    boot({.gpus = std::move(gpus), .cuda = 12040, .launches_need_current_context = GetParam()});
  }
};
INSTANTIATE_TEST_SUITE_P(EitherReading, Cuda12Driver, testing::Bool());

TEST_P(Cuda12Driver, LaunchesOnAnotherGpusStreamAndLeavesTheContextAlone) {
  boot_with({{80}, {90}});
  CUstream stream = stream_on(1);
  CUcontext first = use_device(0);
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(launch_count(one_thread(stream)), Succeeds());
    EXPECT_THAT(launch(tiles(), {.stream = stream, .work = {1, 1, 1}}), Succeeds());
  }
  EXPECT_THAT(launched(), ElementsAre("1:sm_90", "1:sm_90a", "1:sm_90", "1:sm_90a"));
  sim::fail_calls("cuLaunchKernel", CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(launch_count(one_thread(stream)), CUBINET_ERROR_DRIVER);
  EXPECT_EQ(current_context(), first);
}

TEST_P(Cuda12Driver, LaunchesFromAThreadWithNoContextAndGivesItNone) {
  boot_with({{80}});
  CUstream stream = stream_on(0);
  std::thread([&] {
    for (int i = 0; i < 2; ++i) EXPECT_THAT(launch_count(one_thread(stream)), Succeeds());
    EXPECT_EQ(current_context(), nullptr);
  }).join();
  EXPECT_THAT(launched(), ElementsAre("0:sm_80", "0:sm_80"));
}

TEST_P(Cuda12Driver, LaunchesWhileAnotherContextOfTheSameGpuIsCurrent) {
  boot_with({{80}});
  CUstream stream = stream_on(0);
  CUcontext other = create_context(0);
  EXPECT_THAT(launch_count(one_thread(stream)), Succeeds());
  EXPECT_EQ(current_context(), other);
}

TEST_P(Cuda12Driver, KeepsACaptureValidWhileAnotherContextIsCurrent) {
  boot_with({{80}, {90}});
  CUstream stream = stream_on(1);
  ASSERT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  use_device(0);
  for (int i = 0; i < 2; ++i) EXPECT_THAT(launch_count(one_thread(stream)), Succeeds());
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
}

TEST_P(Cuda12Driver, LaunchesNothingIfTheContextCannotBeMadeCurrent) {
  boot_with({{80}, {90}});
  CUstream stream = stream_on(1);
  ASSERT_THAT(launch_count(one_thread(stream)), Succeeds());
  CUcontext first = use_device(0);
  sim::fail_calls("cuCtxPushCurrent", CUDA_ERROR_INVALID_CONTEXT);
  EXPECT_THAT(launch_count(one_thread(stream)),
              FailsWith(CUBINET_ERROR_DRIVER, says("cannot make the stream's context current")));
  EXPECT_EQ(current_context(), first);
  EXPECT_EQ(sim::calls("cuLaunchKernel"), 1);
}

using Capture = Runtime;

TEST_F(Capture, SurvivesAFirstLaunchWithAFallbackAndAnOptIn) {
  boot_gpus({86, 90});
  sim::reject_images("sm_90a", CUDA_ERROR_INVALID_IMAGE);
  sim::reject_images("compute_90a", CUDA_ERROR_INVALID_PTX);
  CUstream stream = stream_on(1);
  ASSERT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  ASSERT_THAT(launch(tiles(), {.stream = stream, .grid = {1, 1, 1}}), Succeeds());
  ASSERT_THAT(cubinet_kernel_variable(kernel("count"), stream, "counter", nullptr, nullptr),
              Succeeds());
  ASSERT_THAT(launch_count(one_thread(stream)), Succeeds());
  EXPECT_THAT(launched(), IsEmpty());

  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  ASSERT_EQ(cuThreadExchangeStreamCaptureMode(&mode), CUDA_SUCCESS);
  EXPECT_EQ(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);

  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  ASSERT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
  ASSERT_EQ(cuGraphInstantiateWithFlags(&executable, graph, 0), CUDA_SUCCESS);
  ASSERT_EQ(cuGraphLaunch(executable, stream), CUDA_SUCCESS);
  EXPECT_THAT(launched(), ElementsAre("1:sm_90", "1:sm_90"));
  EXPECT_EQ(sim::calls("cuStreamGetDevice"), 0) << "some drivers refuse it during a capture";
}

TEST_F(Capture, IsUndisturbedByAnotherThreadsFirstLaunch) {
  CUstream other = stream_on(0);
  CUstream capturing = stream_on(0);
  ASSERT_EQ(cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  std::thread([&] { EXPECT_THAT(launch_count(one_thread(other)), Succeeds()); }).join();
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(capturing, &graph), CUDA_SUCCESS);
}

}  // namespace
}  // namespace cubinet::test
