// The C ABI's edges, the C++ wrapper, and our copy of the driver's declarations.
#include <vector_types.h>

#include <cubinet/cubinet.hpp>

#include "fixture.h"
#include "loader/driver_api.h"

namespace cubinet::test {
namespace {

namespace cu = loader::cu;

static_assert(sizeof(cu::LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(cu::LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(cu::LaunchAttribute::cluster_id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
static_assert(sizeof(cu::LaunchConfig) == sizeof(CUlaunchConfig));
static_assert(offsetof(cu::LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(static_cast<int>(cu::LoadingMode::lazy) == CU_MODULE_LAZY_LOADING);

// Programs already built rely on these. A member may be added only after the last.
static_assert(sizeof(cubinet_embedded) == 32);
static_assert(offsetof(cubinet_launch, attribute_count) == 80);
static_assert(offsetof(cubinet_choice, parameter_sizes) == 104);
static_assert(offsetof(cubinet_choice, grid_counts_clusters) == 112);
static_assert(offsetof(cubinet_gpu, shared_memory) == 40);
static_assert(offsetof(cubinet_gpu, multiprocessors) == 48);
static_assert(offsetof(cubinet_tiled_tensor, fill) == 188);
static_assert(offsetof(cubinet_ranked_gpu, gpu) == 16);

using Abi = Runtime;

TEST_F(Abi, NullIsAStatusEverywhere) {
  const cubinet_launch request = one_thread();
  cubinet_bundle* opened = nullptr;
  cubinet_kernel* found = nullptr;
  const cubinet_ranked_gpu* ranked = nullptr;
  const cubinet_tiled_tensor tensor{.struct_size = sizeof tensor};
  cubinet_tensor_map map;
  EXPECT_THAT((std::vector{
                  cubinet_bundle_open_file(nullptr, &opened),
                  cubinet_bundle_open_file("ops.cubinet", nullptr),
                  cubinet_bundle_open_memory(nullptr, 1, &opened),
                  cubinet_bundle_open_embedded(nullptr, &opened),
                  cubinet_bundle_find_kernel(nullptr, nullptr, "scale", &found),
                  cubinet_bundle_find_kernel(bundle, nullptr, nullptr, &found),
                  cubinet_bundle_find_kernel(bundle, nullptr, "scale", nullptr),
                  cubinet_bundle_ranked_gpu(nullptr, 0, &ranked),
                  cubinet_bundle_ranked_gpu(bundle, 0, nullptr),
                  cubinet_bundle_stream_device(bundle, nullptr, nullptr),
                  cubinet_bundle_tensor_map(nullptr, nullptr, &tensor, &map),
                  cubinet_bundle_tensor_map(bundle, nullptr, nullptr, &map),
                  cubinet_bundle_tensor_map(bundle, nullptr, &tensor, nullptr),
                  cubinet_kernel_launch(nullptr, &request, nullptr, nullptr, 0),
                  cubinet_kernel_launch(tiles(), nullptr, nullptr, nullptr, 0),
                  cubinet_kernel_launch(tiles(), &request, nullptr, nullptr, 1),
                  launch(tiles(), {.attribute_count = 1}),
                  cubinet_kernel_load(nullptr, nullptr, nullptr),
                  cubinet_kernel_variable(tiles(), nullptr, nullptr, nullptr, nullptr),
                  cubinet_kernel_handles(nullptr, nullptr, nullptr, nullptr, nullptr),
                  cubinet_kernel_predict(tiles(), nullptr, nullptr, nullptr, nullptr),
              }),
              testing::Each(CUBINET_ERROR_INVALID_ARGUMENT));
  cubinet_bundle_close(nullptr);
  EXPECT_STREQ(cubinet_bundle_name(nullptr), "");
  EXPECT_STREQ(cubinet_kernel_name(nullptr), "");
  EXPECT_EQ(cubinet_kernel_parameter(nullptr, 0, nullptr), nullptr);
  EXPECT_EQ(cubinet_bundle_pool(nullptr, 0), nullptr);
}

TEST_F(Abi, AGpuMayEndBeforeItsMultiprocessorsButNoSooner) {
  cubinet_gpu gpu{.struct_size = offsetof(cubinet_gpu, multiprocessors), .sm = 80};
  EXPECT_THAT(cubinet_kernel_predict(tiles(), &gpu, nullptr, nullptr, nullptr), Succeeds());
  gpu.struct_size = offsetof(cubinet_gpu, shared_memory);
  EXPECT_THAT(cubinet_kernel_predict(tiles(), &gpu, nullptr, nullptr, nullptr),
              FailsWith(CUBINET_ERROR_INVALID_ARGUMENT, says("`gpu->struct_size` is 40")));
}

TEST_F(Abi, OnlyALocalGpuHasMultiprocessors) {
  boot({{{.sm = 90, .multiprocessors = 132}}});
  const Bundle ops(ops_cubinet);
  EXPECT_EQ(ops.ranked_gpus().at(0)->gpu->multiprocessors, 132);
  EXPECT_EQ(ops.pools().at(0)->multiprocessors, 0);
}

TEST_F(Abi, ALogCallbackThatThrowsBecomesAStatus) {
  cubinet_set_log([](cubinet_log_level, const char*, void*) { throw std::runtime_error("mine"); },
                  nullptr);
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_INTERNAL, "mine"));
  cubinet_set_log(nullptr, nullptr);
  EXPECT_THAT(launch_count(), Succeeds());
}

TEST_F(Abi, TheLogShowsWarningsByDefaultAndFollowsItsVariable) {
  cubinet_set_log(nullptr, nullptr);
  const auto log_with = [&](const char* setting) {
    set_variable("CUBINET_LOG", setting);
    boot_gpus({86});
    sim::reject_images("sm_86", CUDA_ERROR_INVALID_IMAGE);
    testing::internal::CaptureStderr();
    load("scale");
    return testing::internal::GetCapturedStderr();
  };
  const auto warning = HasSubstr("cubinet: warning: the driver rejected the sm_86 image");
  const auto info = HasSubstr("uses sm_80 of `basics.cu`");
  EXPECT_THAT(log_with(""), AllOf(warning, Not(info)));
  EXPECT_THAT(log_with("info"), AllOf(warning, info));
  EXPECT_EQ(log_with("off"), "");
}

using Wrapper = Runtime;

TEST_F(Wrapper, LaunchesWithAnyNumberOfArguments) {
  const Bundle ops = Bundle::from_file(OPS_BUNDLE);
  float* data = nullptr;
  CUstream stream = stream_on(0);
  ops.kernel("scale").launch(Launch(stream).grid(dim3(2, 3)).block(32), data, 2.0, 7);
  ops.kernel("basics", "count").launch(Launch().grid(1).block({4, 2}).shared_memory(8));
  const auto seen = sim::launches();
  ASSERT_EQ(seen.size(), 2);
  EXPECT_EQ(seen[0].stream, stream);
  EXPECT_THAT(seen[0].grid, ElementsAre(2, 3, 1));
  EXPECT_EQ(seen[0].parameters.at(16), std::byte{7});
  EXPECT_THAT(seen[1].block, ElementsAre(4, 2, 1));
}

TEST_F(Wrapper, ListsParametersAndFindsAStreamsGpuWithoutLoading) {
  boot_gpus({80, 90});
  const Bundle ops(ops_cubinet);
  using testing::FieldsAre;
  using testing::StrEq;
  EXPECT_THAT(ops.kernel("scale").parameters(),
              ElementsAre(FieldsAre(StrEq("float*"), 8), FieldsAre(StrEq("double"), 8),
                          FieldsAre(StrEq("int"), 4)));
  EXPECT_THAT(ops.kernel("count").parameters(), testing::IsEmpty());
  EXPECT_EQ(ops.device_of(stream_on(1)), 1);
  EXPECT_EQ(ops.device_of(stream_on(0)), 0);
  EXPECT_THAT(sim::loads(), testing::IsEmpty());
}

TEST_F(Wrapper, TakesDimensionsOfAnyIntegerTypeAndNeverTruncatesOne) {
  const auto work = [](int x, size_t y) { return Launch().work({x, y}).get()->work; };
  EXPECT_THAT(work(3, 4), testing::FieldsAre(3, 4, 1));
  EXPECT_THROW(work(-1, 4), std::out_of_range);
  EXPECT_THROW(work(3, (size_t{1} << 32) + 1), std::out_of_range);
}

TEST_F(Wrapper, ThrowsTheStatusAndTheMessage) {
  const Bundle ops(ops_cubinet);
  EXPECT_THAT(
      [&] { ops.kernel("scale").launch(Launch().grid(1).block(1), nullptr, 2.0F, 7); },
      testing::Throws<Error>(AllOf(testing::Property(&Error::status, CUBINET_ERROR_BAD_PARAMETERS),
                                   testing::Property(&Error::what, says("(8, 4, 4)")))));
}

TEST_F(Wrapper, AnswersQuestionsAndUnloadsOnceAfterAMove) {
  {
    Bundle first(ops_cubinet);
    const Kernel count = first.kernel("count");
    const Bundle ops = std::move(first);
    EXPECT_STREQ(count.load().target, "sm_80");
    EXPECT_EQ(count.variable("counter").size, 4);
    EXPECT_NE(count.handles().function, nullptr);
    EXPECT_EQ(count.predict(120).verdict, CUBINET_VERDICT_JIT);
    EXPECT_EQ(count.predict(75, "550").status, CUBINET_ERROR_NO_IMAGE);
    EXPECT_THROW(count.predict(75, "new"), Error);
    EXPECT_EQ(ops.pools().size(), 3);
    EXPECT_EQ(ops.kernels().size(), 11);
    EXPECT_STREQ(ops.ranked_gpus().at(0)->gpu->name, "Model 80");
  }
  EXPECT_EQ(sim::calls("cuLibraryUnload"), 1);
}

}  // namespace
}  // namespace cubinet::test
