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
          .q = {memory, 0, 128},
          .k = {memory, 0, 128},
          .v = {memory, 0, 128},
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
                                                    "gemm/tma.cu sm_90a", "gemm/sm80.cu sm_100",
                                                    "gemm/sm80.cu sm_120"));
}

TEST(HostApi, TakesTheLaunchShapeFromTheChosenVariant) {
  for (const auto& [sm, type, columns, kib] :
       {std::tuple(75, Type::f16, 3, 48), {86, Type::f16, 3, 96}, {90, Type::f32, 5, 36}}) {
    on_gpu(sm).launch(sound_gemm(type));
    EXPECT_THAT(sim::launches().at(0).grid, ElementsAre(columns, 3, 1));
    EXPECT_EQ(sim::launches().at(0).shared_memory, kib * 1024);
  }
}

TEST(HostApi, GivesAPersistentGemmABlockForEachMultiprocessorOfItsOwnGpu) {
  sim::configure(
      {.gpus = {
           {.sm = 80}, {.sm = 90, .multiprocessors = 114}, {.sm = 90, .multiprocessors = 132}}});
  cuInit(0);
  const reference::Kernels kernels;
  Gemm gemm = sound_gemm(Type::bf16);
  gemm.d.batch_stride = 300 * 600;
  for (const auto& [device, batch, blocks] :
       {std::tuple(1, 1, 9), {1, 13, 114}, {2, 13, 117}, {2, 70000, 132}}) {
    gemm.batch = batch;
    checks::cuda(cudaSetDevice(device));
    kernels.launch(gemm);
    EXPECT_THAT(sim::launches().back().grid, ElementsAre(blocks, 1, 1));
  }
  EXPECT_EQ(sim::launches().size(), 4);
}

// The variant that is launched on an H100, which must also be the one that is predicted.
template <typename Problem, typename Change>
std::string source_on_hopper(Problem problem, Change change) {
  change(problem);
  const reference::Kernels kernels = on_gpu(90);
  kernels.launch(problem);
  const cubinet_choice& choice = kernels.load(problem);
  EXPECT_EQ(sim::launches().at(0).shared_memory, choice.dynamic_shared_memory);
  EXPECT_EQ(kernels.predict(problem, {.struct_size = sizeof(cubinet_gpu), .sm = 90}).choice,
            &choice);
  return choice.source;
}

TEST(HostApi, GemmsThatTmaCannotTakeUseTheOtherTensorCoreVariant) {
  for (const Type type : {Type::f16, Type::bf16, Type::e4m3}) {
    Gemm sound = sound_gemm(type);
    sound.batch = 2;
    sound.d.batch_stride = 300 * 600;
    const int64_t too_far = (int64_t{1} << 40) / size_of(type);
    EXPECT_EQ(source_on_hopper(sound, [](Gemm&) {}), "gemm/tma.cu");
    EXPECT_EQ(source_on_hopper(sound, [&](Gemm& g) { g.a.batch_stride = too_far - 16; }),
              "gemm/tma.cu");
    EXPECT_EQ(source_on_hopper(sound, [](Gemm& g) { g.m = 1, g.a.row_stride = 0; }), "gemm/tma.cu");
    EXPECT_EQ(source_on_hopper(sound, [](Gemm& g) { g.batch = 1, g.b.batch_stride = -3; }),
              "gemm/tma.cu");

    EXPECT_EQ(source_on_hopper(sound, [&](Gemm& g) { g.a.batch_stride = too_far; }),
              "gemm/sm80.cu");
    EXPECT_EQ(source_on_hopper(sound, [&](Gemm& g) { g.b.row_stride = too_far; }), "gemm/sm80.cu");
    EXPECT_EQ(source_on_hopper(sound, [](Gemm& g) { g.b.batch_stride = -64; }), "gemm/sm80.cu");
    EXPECT_EQ(source_on_hopper(sound, [](Gemm& g) { g.k = 0; }), "gemm/sm80.cu");
    EXPECT_EQ(source_on_hopper(sound, [](Gemm& g) { g.m = INT32_MAX, g.batch = 64; }),
              "gemm/sm80.cu");
  }
}

TEST(HostApi, AttentionThatTmaCannotTakeUsesTheOtherHopperVariant) {
  const Attention sound = sound_attention();
  static const int offsets[4] = {};
  EXPECT_EQ(source_on_hopper(sound, [](Attention&) {}), "attention/tma.cu");
  for (const auto change :
       {+[](Attention& a) { a.query_offsets = offsets; },
        +[](Attention& a) { a.key_offsets = offsets; }, +[](Attention& a) { a.keys = 0; },
        +[](Attention& a) { a.v.row_stride = 0; }, +[](Attention& a) { a.q.head_stride = -128; },
        +[](Attention& a) { a.k.row_stride = -128; }})
    EXPECT_EQ(source_on_hopper(sound, change), "attention/sm90a.cu");
}

TEST(HostApi, AProblemWithoutPointersOrStridesIsPredictedAndLoadedAsItsKind) {
  const reference::Kernels kernels = on_gpu(90);
  EXPECT_STREQ(kernels.load(Gemm{.input = Type::f16}).source, "gemm/tma.cu");
  EXPECT_STREQ(kernels.load(Gemm{.m = 9, .n = 9, .k = 9, .input = Type::bf16}).source,
               "gemm/tma.cu");
  EXPECT_STREQ(kernels.load(Gemm{.m = 9, .n = 9, .input = Type::bf16}).source, "gemm/sm80.cu");
  EXPECT_STREQ(kernels.load(Attention{.head_size = 64, .queries = 9, .keys = 9}).source,
               "attention/tma.cu");
}

// The TMA kernels have no PTX.
TEST(HostApi, ARejectedTmaImageYieldsToTheNextVariant) {
  const reference::Kernels kernels = on_gpu(90);
  sim::reject_images("sm_90a", CUDA_ERROR_INVALID_IMAGE);
  kernels.launch(sound_gemm(Type::bf16));
  kernels.launch(sound_attention());
  EXPECT_EQ(describe(kernels.load(sound_gemm(Type::bf16))), "gemm/sm80.cu sm_90");
  EXPECT_EQ(describe(kernels.load(sound_attention())), "attention/tensor.cu sm_90");
  EXPECT_EQ(sim::launches().size(), 2);
}

TEST(HostApi, TriesTheTmaKernelAgainAfterALackOfMemory) {
  const reference::Kernels kernels = on_gpu(90);
  sim::fail_calls("cuLibraryLoadData", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_THROW(kernels.launch(sound_gemm(Type::bf16)), Error);
  sim::fail_calls("cuLibraryLoadData", CUDA_SUCCESS);
  EXPECT_STREQ(kernels.load(sound_gemm(Type::bf16)).source, "gemm/tma.cu");
}

TEST(HostApi, AWarmLaunchWithoutTmaNeitherMeetsAFailureNorMakesAMap) {
  for (const int sm : {80, 90}) {
    const reference::Kernels kernels = on_gpu(sm);
    sim::reject_images("sm_90a", CUDA_ERROR_INVALID_IMAGE);
    kernels.launch(sound_gemm(Type::bf16));
    EXPECT_THROW(kernels.bundle().kernel("an earlier failure"), Error);
    kernels.launch(sound_gemm(Type::bf16));
    EXPECT_THAT(cubinet_last_error(), HasSubstr("an earlier failure"));
    EXPECT_EQ(sim::calls("cuTensorMapEncodeTiled"), 0);
  }
}

TEST(HostApi, AttentionTakesTheTileThatSuitsEachGpusSharedMemory) {
  for (const auto& [sm, kib] :
       {std::pair(75, 48), {80, 56}, {86, 48}, {89, 48}, {90, 161}, {100, 56}, {120, 48}}) {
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
