// Eager loading, where the driver would offer one GPU's library to every other GPU too.
#include <thread>

#include "fixture.h"

namespace cubinet::test {
namespace {

class Eager : public Runtime {
 protected:
  Eager() {
    set_variable("CUDA_MODULE_LOADING", "EAGER");
    boot_gpus({86, 90});
  }

  int* address(const char* of, const char* name) const {
    void* found = nullptr;
    EXPECT_THAT(cubinet_kernel_variable(kernel(of), nullptr, name, &found, nullptr), Succeeds());
    return static_cast<int*>(found);
  }
};

class EagerRefusal : public Eager, public testing::WithParamInterface<sim::EagerRefusal> {
 protected:
  EagerRefusal() { boot({.gpus = {{86}, {90}}, .cuda = 13000, .eager_refusal = GetParam()}); }
};
INSTANTIATE_TEST_SUITE_P(EachReading, EagerRefusal,
                         testing::Values(sim::EagerRefusal::fails_the_load,
                                         sim::EagerRefusal::fails_the_lookup,
                                         sim::EagerRefusal::stays_local));

TEST_P(EagerRefusal, CostsNoOtherGpuItsCubin) {
  for (CUstream stream : {stream_on(0), stream_on(1)})
    EXPECT_THAT(launch(tiles(), {.stream = stream, .work = {1, 1, 1}}), Succeeds());
  EXPECT_THAT(launched(), ElementsAre("0:sm_86", "1:sm_90a"));
  EXPECT_EQ(sim::loads().size(), 2) << "a GPU was offered another's image";
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_P(EagerRefusal, SpoilsNeitherALaterContextNorAnImageInUse) {
  use_device(0);
  ASSERT_THAT(launch_count(), Succeeds());
  use_device(1);
  ASSERT_THAT(launch_count(), Succeeds());
  use_device(0);
  EXPECT_EQ(choice(kernel("scale")), "sm_86 of basics.cu");
  EXPECT_THAT(launched(), ElementsAre("0:sm_86", "1:sm_90"));
}

TEST_F(Eager, DataAloneCountsAsEagerLoading) {
  set_variable("CUDA_MODULE_LOADING", "LAZY");
  set_variable("CUDA_MODULE_DATA_LOADING", "EAGER");
  use_device(1);
  EXPECT_EQ(choice(kernel("scale"), stream_on(0)), "sm_86 of basics.cu");
}

TEST_F(Eager, IsAssumedIfTheDriverDoesNotSay) {
  sim::fail_calls("cuModuleGetLoadingMode", CUDA_ERROR_UNKNOWN);
  use_device(1);
  EXPECT_EQ(choice(kernel("scale"), stream_on(0)), "sm_86 of basics.cu");
}

TEST_F(Eager, AGpusOwnRefusalStillLeadsToItsNextImage) {
  boot_gpus({86, 80, 90});
  sim::reject_images("sm_86", CUDA_ERROR_INVALID_IMAGE);
  EXPECT_EQ(choice(kernel("scale"), stream_on(0)), "sm_80 of basics.cu");
  EXPECT_EQ(choice(kernel("scale"), stream_on(2)), "sm_90 of basics.cu");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("sm_86 image of kernel `scale`")));
}

TEST_F(Eager, PtxIsCompiledOnlyForTheGpuThatChoseItAndItsLogIsQuoted) {
  boot_gpus({90, 120});
  use_device(0);
  EXPECT_EQ(choice(kernel("scale"), stream_on(1)), "compute_90 of basics.cu");
  EXPECT_THAT(loaded(), ElementsAre("1:compute_90"));
  boot({.gpus = {{120}, {90}}, .ptxas = OLD_PTXAS});
  EXPECT_THAT(choice(kernel("scale")), says("Unsupported .version 8.4"));
}

TEST_F(Eager, AnErrorThatIsNotAboutTheImageIsReturnedAndForgotten) {
  for (const char* call : {"cuCtxGetId", "cuModuleLoadDataEx", "cuModuleGetFunction"}) {
    boot_gpus({86, 90});
    sim::fail_calls(call, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_EQ(load("scale"), CUBINET_ERROR_OUT_OF_MEMORY);
    sim::fail_calls(call, CUDA_SUCCESS);
    EXPECT_EQ(choice(kernel("scale")), "sm_86 of basics.cu");
  }
}

TEST_F(Eager, EachContextGetsItsOwnCodeAndOptIns) {
  cubinet_launch large = one_thread();
  large.grid = large.cluster = {16, 1, 1};
  large.shared_memory = 100000;
  const auto launch_large = [&] { return launch(kernel("staged"), large); };
  use_device(1);
  EXPECT_THAT(launch_large(), Succeeds());
  CUcontext created = create_context(1);
  EXPECT_THAT(launch_large(), Succeeds());
  ASSERT_EQ(cuCtxDestroy(created), CUDA_SUCCESS);
  EXPECT_THAT(launch_large(), Succeeds());
  EXPECT_EQ(loaded().size(), 2);
  ASSERT_EQ(cuDevicePrimaryCtxReset(1), CUDA_SUCCESS);
  EXPECT_THAT(launch_large(), Succeeds());
  EXPECT_THAT(loaded(), ElementsAre("1:sm_90", "1:sm_90", "1:sm_90"));
}

TEST_F(Eager, ServesAThreadWithNoContextAndACaptureOnAnotherGpu) {
  CUstream stream = stream_on(1);
  ASSERT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  use_device(0);
  for (int i = 0; i < 2; ++i) EXPECT_THAT(launch_count(one_thread(stream)), Succeeds());
  std::thread([&] { EXPECT_THAT(launch_count(), Succeeds()); }).join();
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
  EXPECT_THAT(launched(), ElementsAre("0:sm_86"));
}

TEST_F(Eager, KernelsOfAModuleShareVariables) {
  // The simulator's device memory is host memory.
  EXPECT_EQ(*address("count", "counter"), 41);
  EXPECT_EQ(*address("count", "managed"), 7);
  EXPECT_EQ(address("scale", "counter"), address("count", "counter"));
}

TEST_F(Eager, OnUnlikeGpusTheOnlyHandleIsTheFunction) {
  for (const int other : {90, 86}) {
    boot_gpus({86, other});
    CUlibrary library = nullptr;
    CUkernel handle = nullptr;
    CUfunction function = nullptr;
    ASSERT_THAT(cubinet_kernel_handles(kernel("count"), nullptr, &library, &handle, &function),
                Succeeds());
    EXPECT_EQ(library != nullptr, other == 86);
    EXPECT_EQ(handle != nullptr, other == 86);
    EXPECT_EQ(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
              CUDA_SUCCESS);
  }
}

TEST_F(Eager, ClosingUnloadsTheCodeAndTouchesNoneThatDiedWithItsContext) {
  use_device(0);
  ASSERT_THAT(launch_count(), Succeeds());
  ASSERT_EQ(cuDevicePrimaryCtxReset(0), CUDA_SUCCESS);
  CUfunction function = nullptr;
  ASSERT_THAT(cubinet_kernel_handles(kernel("count"), nullptr, nullptr, nullptr, &function),
              Succeeds());
  CUcontext created = create_context(1);
  ASSERT_THAT(launch_count(), Succeeds());
  ASSERT_EQ(cuCtxDestroy(created), CUDA_SUCCESS);

  cubinet_bundle_close(std::exchange(bundle, nullptr));
  EXPECT_EQ(sim::calls("cuModuleUnload"), 1);
  EXPECT_EQ(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
            CUDA_ERROR_INVALID_HANDLE);
}

}  // namespace
}  // namespace cubinet::test
