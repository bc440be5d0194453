// What reaches the driver, and what is refused before it does.
#include "fixture.h"

namespace cubinet::test {
namespace {

class Launching : public Runtime {
 protected:
  static sim::Launch last() { return sim::launches().at(sim::launches().size() - 1); }
  cubinet_status staged_with(size_t shared_memory) const {
    cubinet_launch request = one_thread();
    request.shared_memory = shared_memory;
    return launch(kernel("staged"), request);
  }
  static auto refused(const char* words) {
    return FailsWith(CUBINET_ERROR_BAD_LAUNCH, says(words));
  }
};

TEST_F(Launching, PassesTheShapeStreamAndParameters) {
  const struct {
    uint64_t data = 0x1234;
    double factor = 2.5;
    int count = 7;
  } values;
  const void* arguments[] = {&values.data, &values.factor, &values.count};
  const size_t sizes[] = {8, 8, 4};
  const cubinet_launch request{sizeof request, stream_on(0), {2, 3, 4}, {}, {5, 6, 7}, {}, 64};
  ASSERT_THAT(cubinet_kernel_launch(kernel("scale"), &request, arguments, sizes, 3), Succeeds());

  const sim::Launch seen = last();
  EXPECT_EQ(seen.kernel, "scale");
  EXPECT_EQ(seen.stream, request.stream);
  EXPECT_THAT(seen.grid, ElementsAre(2, 3, 4));
  EXPECT_THAT(seen.block, ElementsAre(5, 6, 7));
  EXPECT_EQ(seen.shared_memory, 64);
  EXPECT_THAT(seen.parameters,
              testing::ElementsAreArray(reinterpret_cast<const std::byte*>(&values), 20));
}

TEST_F(Launching, RefusesParametersOfTheWrongNumberOrSize) {
  const cubinet_launch request = one_thread();
  const uint64_t value = 0;
  const void* arguments[] = {&value, &value, &value, &value};
  const size_t sizes[] = {8, 4, 4, 4};
  const auto with = [&](size_t count) {
    return cubinet_kernel_launch(kernel("scale"), &request, arguments, sizes, count);
  };
  EXPECT_THAT(with(3), FailsWith(CUBINET_ERROR_BAD_PARAMETERS, says("(8, 8, 4)", "(8, 4, 4)")));
  for (const size_t count : {0, 1, 4}) EXPECT_EQ(with(count), CUBINET_ERROR_BAD_PARAMETERS);
  arguments[0] = nullptr;
  EXPECT_THAT(with(3), FailsWith(CUBINET_ERROR_BAD_PARAMETERS, says("`arguments[0]` is null")));
  EXPECT_THAT(sim::launches(), IsEmpty());
}

TEST_F(Launching, OptsInToSharedMemoryOnceOnEachGpu) {
  boot_gpus({80, 86});
  EXPECT_THAT(staged_with(47 * 1024), Succeeds());
  EXPECT_EQ(sim::calls("cuKernelSetAttribute"), 0);
  EXPECT_THAT(staged_with(47 * 1024 + 1), Succeeds());
  EXPECT_THAT(staged_with(162 * 1024), Succeeds());
  use_device(1);
  EXPECT_THAT(staged_with(98 * 1024), Succeeds());
  EXPECT_EQ(sim::calls("cuKernelSetAttribute"), 2);
  EXPECT_THAT(staged_with(98 * 1024 + 1), refused("at most 100352"));
  EXPECT_THAT(staged_with(size_t{1} << 32), refused("at most 100352"));
}

TEST_F(Launching, TakesWhatIsLeftZeroFromTheVariant) {
  boot_gpus({90, 86});
  ASSERT_THAT(launch(tiles(), {.work = {300, 100, 1}}), Succeeds());
  EXPECT_THAT(last().grid, ElementsAre(4, 2, 1));
  EXPECT_THAT(last().block, ElementsAre(256, 1, 1));
  EXPECT_THAT(last().cluster, ElementsAre(2, 1, 1));
  EXPECT_EQ(last().shared_memory, 200000);

  ASSERT_THAT(launch(tiles(), {.stream = stream_on(1), .work = {300, 100, 1}}), Succeeds());
  EXPECT_THAT(last().grid, ElementsAre(19, 7, 1));
  EXPECT_THAT(last().block, ElementsAre(16, 16, 1));
  EXPECT_EQ(last().shared_memory, 0);
}

TEST_F(Launching, RefusesWhatContradictsTheVariant) {
  boot_gpus({90});
  const cubinet_dim3 two{2, 1, 1};
  EXPECT_THAT(launch(tiles(), {.grid = two, .block = {128, 1, 1}}), refused("block of 256x1x1"));
  EXPECT_THAT(launch(tiles(), {.grid = two, .cluster = {1, 1, 1}}), refused("cluster of 2x1x1"));
  EXPECT_THAT(launch(tiles(), {.grid = two, .shared_memory = 199999}), refused("needs 200000"));
  EXPECT_THAT(launch(tiles(), {.grid = {3, 1, 1}}), refused("whole clusters"));
  EXPECT_THAT(sim::launches(), IsEmpty());
  EXPECT_THAT(launch(tiles(), {0, nullptr, two, {}, {256, 1, 1}, two, 210000}), Succeeds());
}

TEST_F(Launching, RefusesShapesThatCannotBeRight) {
  const cubinet_dim3 one{1, 1, 1};
  cubinet_kernel* staged = kernel("staged");
  EXPECT_THAT(launch(staged, {.block = one}), refused("grid is 0x0x0"));
  EXPECT_THAT(launch(staged, {.grid = {4, 0, 1}, .block = one}), refused("grid is 4x0x1"));
  EXPECT_THAT(launch(staged, {.grid = one}), refused("no block"));
  EXPECT_THAT(launch(staged, {.work = one, .block = one}), refused("no tile"));
  EXPECT_THAT(launch(tiles(), {.grid = one, .work = one}), refused("both"));
  EXPECT_THAT(launch(staged, {.grid = {2, 1, 1}, .block = one, .cluster = {2, 1, 1}}),
              refused("no clusters"));
  EXPECT_THAT(launch_count({sizeof(cubinet_launch), nullptr, one, {}, {129, 1, 1}}),
              refused("at most 128 threads"));
}

TEST_F(Launching, TakesEachDimensionUpToItsLimit) {
  boot_gpus({90});
  const cubinet_dim3 largest{0x7fffffff, 65535, 65535};
  for (const cubinet_dim3& block : {cubinet_dim3{1024, 1, 1}, {1, 1024, 1}, {4, 4, 64}})
    EXPECT_THAT(launch(kernel("staged"), {.grid = largest, .block = block}), Succeeds());
}

TEST_F(Launching, NamesTheLimitThatAShapeExceedsWithoutAskingTheDriver) {
  boot_gpus({90});
  const cubinet_dim3 one{1, 1, 1};
  // Its volume is zero in 64 bits.
  const cubinet_dim3 vast{1U << 31, 1U << 31, 4};
  cubinet_kernel* staged = kernel("staged");
  EXPECT_THAT(launch(staged, {.grid = one, .block = {1, 1, 65}}),
              refused("a block of 1x1x65 threads is too large"));
  for (const cubinet_dim3& block : {cubinet_dim3{1025, 1, 1}, {1, 1025, 1}, {16, 16, 5}, vast})
    EXPECT_THAT(launch(staged, {.grid = one, .block = block}),
                refused("within 1024x1024x64, and 1024 in all"));
  for (const cubinet_dim3& grid : {cubinet_dim3{1U << 31, 1, 1}, {1, 65536, 1}, {1, 1, 65536}})
    EXPECT_THAT(launch(staged, {.grid = grid, .block = one}),
                refused("within 2147483647x65535x65535"));
  for (const cubinet_dim3& cluster : {cubinet_dim3{17, 1, 1}, {3, 3, 2}, vast})
    EXPECT_THAT(launch(staged, {.grid = cluster, .block = one, .cluster = cluster}),
                refused("and 16 in all"));
  EXPECT_THAT(launch(tiles(), {.work = {1, 64 * 65535 + 1, 1}}), refused("grid of 2x65536x1"));
  EXPECT_EQ(sim::calls("cuLaunchKernel") + sim::calls("cuLaunchKernelEx"), 0);
}

TEST_F(Launching, DescribesAShapeThatOnlyTheDriverRefuses) {
  boot_gpus({90});
  sim::fail_calls("cuLaunchKernelEx", CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  EXPECT_THAT(
      launch(tiles(), {.grid = {2, 1, 1}}),
      refused("the driver refused a grid of 2x1x1, a block of 256x1x1, a cluster of 2x1x1"));
  EXPECT_EQ(cubinet_last_driver_error(), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
}

TEST_F(Launching, SetsClustersFromTheCallerOrTheKernel) {
  boot_gpus({90});
  cubinet_launch request = one_thread();
  request.grid = {16, 1, 1};
  ASSERT_THAT(cubinet_kernel_launch(kernel("paired"), &request, nullptr, nullptr, 0), Succeeds());
  EXPECT_THAT(last().cluster, ElementsAre(2, 1, 1));
  for (const unsigned size : {4, 16}) {
    request.cluster = {size, 1, 1};
    ASSERT_THAT(launch_count(request), Succeeds());
    EXPECT_THAT(last().cluster, ElementsAre(size, 1, 1));
  }
}

TEST_F(Launching, PassesTheCallersAttributesOn) {
  boot_gpus({90});
  CUlaunchAttribute attributes[2] = {{CU_LAUNCH_ATTRIBUTE_PRIORITY},
                                     {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}};
  attributes[1].value.clusterDim = {1, 3, 1};
  cubinet_launch request = one_thread();
  request.grid = {1, 3, 1};
  request.attributes = attributes;
  request.attribute_count = 2;
  ASSERT_THAT(launch_count(request), Succeeds());
  EXPECT_THAT(last().cluster, ElementsAre(1, 3, 1));
  request.attribute_count = 16;
  EXPECT_THAT(launch_count(request), refused("at most 15"));
}

TEST_F(Launching, TakesALaterHeadersStructUnlessItUsesTheAdditions) {
  struct {
    cubinet_launch known = one_thread();
    uint64_t addition = 0;
  } later;
  later.known.struct_size = sizeof later;
  EXPECT_THAT(launch_count(later.known), Succeeds());
  later.addition = 1;
  EXPECT_THAT(launch_count(later.known),
              FailsWith(CUBINET_ERROR_INVALID_ARGUMENT, says("upgrade")));
  EXPECT_THAT(launch_count({}), FailsWith(CUBINET_ERROR_INVALID_ARGUMENT, says("struct_size")));
}

using Access = Runtime;

TEST_F(Access, TheHostReadsTheChosenVariantsNeedsAndResources) {
  boot_gpus({90});
  const cubinet_choice* chosen = nullptr;
  ASSERT_THAT(cubinet_kernel_load(tiles(), nullptr, &chosen), Succeeds());
  EXPECT_STREQ(chosen->requirement, "sm_90a");
  EXPECT_THAT(chosen->block, testing::FieldsAre(256, 1, 1));
  EXPECT_THAT(chosen->cluster, testing::FieldsAre(2, 1, 1));
  EXPECT_THAT(chosen->tile, testing::FieldsAre(128, 64, 1));
  EXPECT_EQ(chosen->dynamic_shared_memory, 200000);

  CUfunction function = nullptr;
  int registers = 0;
  ASSERT_THAT(cubinet_kernel_load(kernel("staged"), nullptr, &chosen), Succeeds());
  ASSERT_THAT(cubinet_kernel_handles(kernel("staged"), nullptr, nullptr, nullptr, &function),
              Succeeds());
  ASSERT_EQ(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function), CUDA_SUCCESS);
  EXPECT_EQ(chosen->registers, registers);
  EXPECT_EQ(chosen->static_shared_memory, 1024);
}

TEST_F(Access, RawHandlesWorkWithTheDriverAsTheVariantDeclares) {
  CUlibrary library = nullptr;
  CUkernel handle = nullptr;
  CUfunction function = nullptr;
  ASSERT_THAT(cubinet_kernel_handles(tiles(), nullptr, &library, &handle, &function), Succeeds());
  CUkernel by_name = nullptr;
  ASSERT_EQ(cuLibraryGetKernel(&by_name, library, "tiles"), CUDA_SUCCESS);
  EXPECT_EQ(by_name, handle);
  CUdeviceptr out = 0;
  void* arguments[] = {&out};
  EXPECT_EQ(cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 120000, nullptr, arguments, nullptr),
            CUDA_SUCCESS);
}

TEST_F(Access, KernelsOfAModuleShareVariablesOnEachGpu) {
  boot_gpus({80, 80});
  const auto address = [&](const char* of, const char* name, CUstream stream = nullptr) {
    void* found = nullptr;
    EXPECT_THAT(cubinet_kernel_variable(kernel(of), stream, name, &found, nullptr), Succeeds());
    return found;
  };
  // The simulator's device memory is host memory.
  void* counter = address("count", "counter");
  EXPECT_EQ(*static_cast<int*>(counter), 41);
  EXPECT_EQ(address("ops::fill<float>", "counter"), counter);
  EXPECT_EQ(static_cast<float*>(address("count", "ops::table"))[3], 4);
  EXPECT_NE(address("count", "counter", stream_on(1)), counter);

  sim::fail_calls("cuLibraryGetGlobal", CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(*static_cast<int*>(address("count", "managed")), 7);
}

TEST_F(Access, AVariableHasASizeAndAnUnknownOneListsTheRest) {
  size_t size = 0;
  EXPECT_THAT(cubinet_kernel_variable(kernel("count"), nullptr, "_ZN3ops5tableE", nullptr, &size),
              Succeeds());
  EXPECT_EQ(size, 16);
  EXPECT_THAT(cubinet_kernel_variable(kernel("count"), nullptr, "table", nullptr, &size),
              FailsWith(CUBINET_ERROR_NOT_FOUND, says("`ops::table`", "`counter`")));
}

}  // namespace
}  // namespace cubinet::test
