// What the host API promises beside the numbers. Here the driver computes nothing.
#include <cstring>

#include "simulator.h"
#include "variants.h"

namespace cubinet::test {
namespace {

using reference::Attention;
using reference::Gemm;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

alignas(16) char memory[32];

Gemm sound_gemm(Type input) {
  return {.m = 300,
          .n = 600,
          .k = 64,
          .input = input,
          .transpose_b = true,
          .a = {memory, 64},
          .b = {memory, 64},
          .d = {memory, 600}};
}

Attention sound_attention() {
  return {.batch = 3,
          .heads = 2,
          .head_size = 128,
          .queries = 300,
          .keys = 10,
          .q = {memory},
          .k = {memory},
          .v = {memory},
          .o = {memory, 76800, 256, 128}};
}

reference::Kernels on_gpu(int sm) {
  sim::configure({.gpus = {{.sm = sm}}});
  return {};
}

std::string describe(const cubinet_choice& choice) {
  return std::string(choice.source) + " " + choice.target;
}

TEST(HostApi, EachPoolGetsTheVariantOfItsGenerationAsPredicted) {
  std::vector<std::string> chosen;
  const reference::Kernels planned;
  for (const cubinet_gpu* pool : planned.bundle().pools()) {
    const reference::Kernels kernels = on_gpu(pool->sm);
    chosen.push_back(describe(kernels.load(sound_gemm(Type::f16))));
    for (const Type type : {Type::f32, Type::tf32, Type::f16, Type::bf16})
      EXPECT_EQ(describe(*planned.predict(sound_gemm(type), *pool).choice),
                describe(kernels.load(sound_gemm(type))));
    EXPECT_EQ(describe(*planned.predict(sound_attention(), *pool).choice),
              describe(kernels.load(sound_attention())));
  }
  EXPECT_THAT(chosen, testing::UnorderedElementsAre("gemm/sm75.cu sm_75", "gemm/sm80.cu sm_80",
                                                    "gemm/sm80.cu sm_86", "gemm/sm80.cu sm_89",
                                                    "gemm/sm90a.cu sm_90a", "gemm/sm80.cu sm_100",
                                                    "gemm/sm80.cu sm_120"));
}

TEST(HostApi, TakesTheLaunchShapeFromTheChosenVariant) {
  for (const auto& [sm, type, columns, kib] : {std::tuple(75, Type::f16, 3, 48),
                                               {86, Type::f16, 3, 96},
                                               {90, Type::f16, 3, 192},
                                               {90, Type::f32, 5, 36}}) {
    on_gpu(sm).launch(sound_gemm(type));
    EXPECT_THAT(sim::launches().at(0).grid, ElementsAre(columns, 3, 1));
    EXPECT_EQ(sim::launches().at(0).shared_memory, kib * 1024);
  }
}

TEST(HostApi, AttentionTakesTheTileThatSuitsEachGpusSharedMemory) {
  for (const auto& [sm, kib] :
       {std::pair(75, 48), {80, 56}, {86, 48}, {89, 48}, {90, 224}, {100, 56}, {120, 48}}) {
    const reference::Kernels kernels = on_gpu(sm);
    kernels.launch(sound_attention());
    const cubinet_choice& choice = kernels.load(sound_attention());
    EXPECT_THAT(sim::launches().at(0).grid, ElementsAre(3, 2, 3));
    EXPECT_EQ(choice.static_shared_memory + choice.dynamic_shared_memory, kib * 1024) << sm;
  }
}

TEST(HostApi, TellsAGpuWithoutFp8SoWhateverTheLayout) {
  for (const int sm : {75, 80, 86}) {
    const reference::Kernels kernels = on_gpu(sm);
    Gemm gemm = sound_gemm(Type::e4m3);
    for (const int stride : {64, 65}) {
      gemm.a.row_stride = stride;
      EXPECT_THAT([&] { kernels.launch(gemm); },
                  ThrowsMessage<reference::Unsupported>(
                      AllOf(HasSubstr("no FP8"), HasSubstr("8.9"), HasSubstr("help: "))));
    }
    EXPECT_THAT(kernels.predict(gemm, {.struct_size = sizeof(cubinet_gpu), .sm = sm}).why,
                HasSubstr("no FP8"));
    EXPECT_TRUE(sim::launches().empty());
  }
}

TEST(HostApi, DoesNotHideARejectedImageBehindASlowerKernel) {
  const reference::Kernels kernels = on_gpu(80);
  sim::reject_images("sm_80", CUDA_ERROR_INVALID_IMAGE);
  EXPECT_THAT([&] { kernels.launch(sound_gemm(Type::bf16)); },
              ThrowsMessage<Error>(HasSubstr("gemm_tensor")));
}

TEST(HostApi, SplitsRowsAndBatchesThatNoGridHolds) {
  Gemm gemm = sound_gemm(Type::f16);
  gemm.m = 65535 * 128 + 5;
  gemm.batch = 65537;
  gemm.a.batch_stride = 8;
  gemm.b.batch_stride = 16;
  gemm.d.batch_stride = int64_t{600} * gemm.m;
  on_gpu(80).launch(gemm);

  const std::vector<sim::Launch> launches = sim::launches();
  ASSERT_EQ(launches.size(), 4);
  EXPECT_THAT(launches[0].grid, ElementsAre(3, 65535, 65535));
  EXPECT_THAT(launches[3].grid, ElementsAre(3, 1, 2));
  Gemm last;
  std::memcpy(&last, launches[3].parameters.data(), sizeof last);
  const auto offset = [](const void* address) {
    return static_cast<const char*>(address) - memory;
  };
  EXPECT_EQ(last.m, 5);
  EXPECT_EQ(offset(last.a.data), int64_t{65535} * (8 + 128 * 64) * 2);
  EXPECT_EQ(offset(last.b.data), int64_t{65535} * 16 * 2);
  EXPECT_EQ(offset(last.d.data), 65535 * (gemm.d.batch_stride + 128 * 600) * 4);
  EXPECT_EQ(last.c.data, nullptr);
}

TEST(HostApi, AnEmptyProblemLaunchesNothing) {
  const reference::Kernels kernels = on_gpu(80);
  kernels.launch(Gemm{.n = 5, .k = 5});
  kernels.launch(Attention{.head_size = 64, .keys = 5});
  EXPECT_TRUE(sim::launches().empty());
}

template <typename Problem, typename Spoil>
void expect_refusal(Problem problem, const char* words, Spoil spoil) {
  spoil(problem);
  EXPECT_THAT([&] { on_gpu(80).launch(problem); },
              ThrowsMessage<std::invalid_argument>(AllOf(HasSubstr(words), HasSubstr("help: "))));
}

TEST(HostApi, RefusesAnUnsoundGemmWithCauseAndFix) {
  const Gemm sound = sound_gemm(Type::f16);
  expect_refusal(sound, "negative", [](Gemm& g) { g.k = -1; });
  expect_refusal(sound, "`output`", [](Gemm& g) { g.output = Type::e4m3; });
  expect_refusal(sound, "`b` is null", [](Gemm& g) { g.b.data = nullptr; });
  expect_refusal(sound, "`c` is null", [](Gemm& g) { g.beta = 1; });
  expect_refusal(sound, "`a` has rows of 300", [](Gemm& g) { g.transpose_a = true; });
  expect_refusal(sound, "`a` does not start on an element", [](Gemm& g) { g.a.data = memory + 1; });
  expect_refusal(sound, "`bias` does not start", [](Gemm& g) { g.bias = memory + 2; });
  expect_refusal(sound, "the same `d`", [](Gemm& g) { g.batch = 2; });
}

TEST(HostApi, RefusesUnsoundAttentionWithCauseAndFix) {
  const Attention sound = sound_attention();
  expect_refusal(sound, "64 or 128", [](Attention& a) { a.head_size = 96; });
  expect_refusal(sound, "`type`", [](Attention& a) { a.type = Type::f32; });
  expect_refusal(sound, "does not divide", [](Attention& a) { a.kv_heads = 3; });
  expect_refusal(sound, "`scale`", [](Attention& a) { a.scale = -1; });
  expect_refusal(sound, "65535", [](Attention& a) { a.batch = 65536; });
  expect_refusal(sound, "`v` is null", [](Attention& a) { a.v.data = nullptr; });
  expect_refusal(sound, "overlap", [](Attention& a) { a.o.head_stride = 0; });
}

TEST(HostApi, RefusesAnotherBundle) {
  EXPECT_THAT([] { reference::Kernels(Bundle::from_file(BASELINES_BUNDLE)); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("has no module `gemm_portable`")));
}

}  // namespace
}  // namespace cubinet::test
