// Which image each GPU gets, and what is said when it gets none.
#include "fixture.h"
#include "recent.cubinet.h"

namespace cubinet::test {
namespace {

using Selection = Runtime;

TEST_F(Selection, EachGpuGetsTheMostSpecificVariantThatItCanLaunch) {
  boot_gpus({80, 86, 90});
  EXPECT_EQ(choice(tiles(), stream_on(0)), "sm_80 of tiles_roomy.cu");
  EXPECT_EQ(choice(tiles(), stream_on(1)), "sm_86 of tiles.cu");
  EXPECT_EQ(choice(tiles(), stream_on(2)), "sm_90a of tiles_hopper.cu");
  EXPECT_THAT(loaded(), ElementsAre("0:sm_80", "1:sm_86", "2:sm_90a"));
}

TEST_F(Selection, ACubinComesBeforePtxAndPtxServesNewerGpus) {
  boot_gpus({89, 120});
  EXPECT_EQ(choice(kernel("scale"), stream_on(0)), "sm_86 of basics.cu");
  EXPECT_EQ(choice(kernel("scale"), stream_on(1)), "compute_90 of basics.cu");
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Selection, OnlyTheChosenImageIsLoadedAndOnlyOnce) {
  boot_gpus({90, 90, 80});
  for (const int device : {0, 1, 0}) {
    use_device(device);
    ASSERT_THAT(load("scale"), Succeeds());
    ASSERT_THAT(launch_count(), Succeeds());
  }
  EXPECT_EQ(sim::calls("cuLibraryLoadData"), 1);
  EXPECT_THAT(loaded(), ElementsAre("0:sm_90", "1:sm_90"));
}

TEST_F(Selection, WorksWithTheFirstCuda12Driver) {
  boot_gpus({80, 90}, 12000);
  EXPECT_THAT(launch_count(one_thread(stream_on(1))), Succeeds());
}

TEST_F(Selection, ARejectedImageLeadsToTheNextAndOneWarning) {
  for (const char* loading : {"LAZY", "EAGER"}) {
    set_variable("CUDA_MODULE_LOADING", loading);
    boot_gpus({86});
    warnings.clear();
    sim::reject_images("sm_86", CUDA_ERROR_INVALID_IMAGE);
    EXPECT_EQ(choice(kernel("scale")), "sm_80 of basics.cu");
    EXPECT_EQ(choice(kernel("count")), "sm_80 of basics.cu");
    EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("sm_86 image of kernel `scale`"),
                                            HasSubstr("CUDA_ERROR_INVALID_IMAGE (200)"))));
  }
}

TEST_F(Selection, ARejectedVariantLeadsToTheNextWithItsOwnNeeds) {
  boot_gpus({90});
  sim::reject_images("sm_90a", CUDA_ERROR_NO_BINARY_FOR_GPU);
  sim::reject_images("compute_90a", CUDA_ERROR_INVALID_PTX);
  ASSERT_THAT(launch(tiles(), {.work = {128, 128, 1}}), Succeeds());
  EXPECT_THAT(sim::launches().at(0).grid, ElementsAre(2, 2, 1));
  EXPECT_EQ(sim::launches().at(0).shared_memory, 120000);
}

TEST_F(Selection, ForcedJitFallsBackToPtx) {
  set_variable("CUDA_FORCE_PTX_JIT", "1");
  boot_gpus({86});
  EXPECT_EQ(choice(kernel("scale")), "compute_86 of basics.cu");
}

TEST_F(Selection, AnErrorThatIsNotAboutTheImageIsReturnedAndForgotten) {
  for (const char* call : {"cuLibraryLoadData", "cuLibraryGetKernel", "cuKernelGetFunction"}) {
    boot_gpus({86});
    sim::fail_calls(call, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_OUT_OF_MEMORY, says("`scale`", "sm_86")));
    sim::fail_calls(call, CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_DRIVER, says("an earlier kernel")));
    EXPECT_EQ(cubinet_last_driver_error(), CUDA_ERROR_ILLEGAL_ADDRESS);
    sim::fail_calls(call, CUDA_SUCCESS);
    EXPECT_EQ(choice(kernel("scale")), "sm_86 of basics.cu");
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Selection, NeverGivesOneGpuTwoCopiesOfAVariantsVariables) {
  boot_gpus({86});
  ASSERT_THAT(load("everywhere"), Succeeds());
  EXPECT_THAT(load("only_in_sm_80"),
              FailsWith(CUBINET_ERROR_NO_IMAGE, says("sm_86 image of `uneven.cu`")));
  EXPECT_THAT(loaded(), ElementsAre("0:sm_86"));
}

TEST_F(Selection, DoesNotDependOnWhichKernelIsLoadedFirst) {
  boot_gpus({86});
  EXPECT_THAT(load("only_in_sm_80"), FailsWith(CUBINET_ERROR_NO_IMAGE, says("define it for")));
  ASSERT_THAT(load("everywhere"), Succeeds());
  EXPECT_THAT(loaded(), ElementsAre("0:sm_86"));
}

using Diagnosis = Runtime;

TEST_F(Diagnosis, NamesTheKernelGpuDriverEachImageAndTheFix) {
  boot_gpus({75}, 12040);
  EXPECT_THAT(
      load("scale"),
      FailsWith(CUBINET_ERROR_NO_IMAGE,
                says("kernel `scale` of module `basics` in bundle `ops`", "GPU 0 (Model 75, sm_75)",
                     "CUDA 12.4 driver", "sm_80 of `basics.cu`: sm_80 machine code runs only on",
                     "sm_86 of", "sm_90 of", "compute_86 of", "compute_90 of", "help: add sm_75")));
}

TEST_F(Diagnosis, ADeclaredGapIsToldFromAMissingImage) {
  EXPECT_THAT(cubinet_kernel_load(kernel("tiles", "hopper"), nullptr, nullptr),
              FailsWith(CUBINET_ERROR_DECLARED_GAP, says("on purpose")));
}

TEST_F(Diagnosis, JitSwitchedOffNamesTheVariable) {
  set_variable("CUDA_DISABLE_JIT", "1");
  boot_gpus({120});
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_JIT_DISABLED, says("unset CUDA_DISABLE_JIT")));
  set_variable("CUDA_DISABLE_PTX_JIT", "0");
  boot_gpus({120});
  EXPECT_THAT(load("scale"), Succeeds());
}

TEST_F(Diagnosis, AMissingJitCompilerIsNamed) {
  boot({.gpus = {{120}}, .jit_library = false});
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_JIT_DISABLED, says("ptxjitcompiler")));
}

TEST_F(Diagnosis, PtxTooNewNamesTheDriverThatWouldDo) {
  boot_gpus({87}, 12020);
  EXPECT_THAT(load("scale"),
              FailsWith(CUBINET_ERROR_PTX_TOO_NEW, says("is version 8.4", "install driver 550")));
}

TEST_F(Diagnosis, ACubinTooNewNamesTheDriverThatWouldDo) {
  boot({.gpus = {{80}}, .cuda = 12040}, recent_cubinet);
  EXPECT_THAT(load("tiles"), FailsWith(CUBINET_ERROR_IMAGE_TOO_NEW, says("install driver 580")));
}

TEST_F(Diagnosis, EveryRejectionIsListedEachTime) {
  boot_gpus({90});
  sim::reject_images("sm_90", CUDA_ERROR_INVALID_IMAGE);
  sim::reject_images("compute_90", CUDA_ERROR_INVALID_PTX);
  sim::reject_images("compute_86", CUDA_ERROR_INVALID_PTX);
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_IMAGE_REJECTED,
                                         says("INVALID_IMAGE (200)", "INVALID_PTX (218)")));
  EXPECT_EQ(cubinet_last_driver_error(), CUDA_ERROR_INVALID_IMAGE);
  EXPECT_EQ(sim::loads().size(), 3);
}

TEST_F(Diagnosis, QuotesTheJitCompilersLog) {
  boot({.gpus = {{120}}, .ptxas = OLD_PTXAS});
  EXPECT_NE(load("scale"), CUBINET_OK);
  EXPECT_THAT(cubinet_last_error(), says("Unsupported .version 8.4"));
}

TEST_F(Diagnosis, TellsTheStatesOfAMachineApart) {
  boot_gpus({});
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_NO_DEVICE, says("`scale`", "finds no GPU")));
  boot({.gpus = {{80}}, .init_error = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH});
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_DRIVER_MISMATCH, says("reboot")));
  boot({.gpus = {{80}}, .init_error = CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE});
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_DRIVER_MISMATCH, says("cuda-compat")));
  boot({.gpus = {{80}}, .init_error = CUDA_ERROR_SYSTEM_NOT_READY});
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_DRIVER, says("fabricmanager")));
  boot_gpus({80}, 11080);
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_DRIVER_TOO_OLD, says("11.8", "driver 525")));
  set_variable("CUDA_VISIBLE_DEVICES", "");
  boot_gpus({80});
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_NO_DEVICE, says("CUDA_VISIBLE_DEVICES")));
}

TEST_F(Diagnosis, ADriverThatFailedToStartIsTriedAgain) {
  sim::fail_calls("cuInit", CUDA_ERROR_SYSTEM_NOT_READY);
  EXPECT_EQ(load("scale"), CUBINET_ERROR_DRIVER);
  sim::fail_calls("cuInit", CUDA_SUCCESS);
  EXPECT_THAT(load("scale"), Succeeds());
}

class Prediction : public Runtime {
 protected:
  cubinet_status predict(cubinet_kernel* kernel, cubinet_gpu gpu) {
    gpu.struct_size = sizeof gpu;
    return cubinet_kernel_predict(kernel, &gpu, &chosen, &verdict, &why);
  }
  std::vector<std::pair<int, cubinet_verdict>> ranking() {
    std::vector<std::pair<int, cubinet_verdict>> all;
    const cubinet_ranked_gpu* next = nullptr;
    while (cubinet_bundle_ranked_gpu(bundle, all.size(), &next) == CUBINET_OK && next)
      all.emplace_back(next->device, next->verdict);
    return all;
  }

  const cubinet_choice* chosen = nullptr;
  cubinet_verdict verdict = CUBINET_VERDICT_FAILS;
  const char* why = nullptr;
};

TEST_F(Prediction, SaysWhatAndWhyWithoutTheDriver) {
  ASSERT_THAT(predict(tiles(), {.name = "L4", .sm = 89, .driver = "550.54.14"}), Succeeds());
  EXPECT_STREQ(chosen->source, "tiles.cu");
  EXPECT_EQ(verdict, CUBINET_VERDICT_NATIVE);
  EXPECT_THAT(why, AllOf(HasSubstr("uses sm_86 of `tiles.cu` on `L4` (sm_89) with driver 550"),
                         HasSubstr("120000 bytes"), HasSubstr("specific to compute capability 9")));
  EXPECT_THAT(predict(tiles(), {.sm = 100, .jit_disabled = 1}),
              FailsWith(CUBINET_ERROR_JIT_DISABLED, says("switched off")));
  EXPECT_STREQ(why, cubinet_last_error());
  EXPECT_EQ(sim::total_calls(), 0);
}

TEST_F(Prediction, AgreesWithWhatTheSimulatedDriverThenLoads) {
  for (const int sm : {75, 80, 86, 89, 90, 100, 120}) {
    for (const int cuda : {11080, 12020, 13000}) {
      SCOPED_TRACE(testing::Message() << sm << " on " << cuda);
      boot_gpus({sm}, cuda);
      const cubinet_status predicted = predict(tiles(), {.sm = sm, .cuda = cuda});
      const cubinet_choice* actual = nullptr;
      EXPECT_EQ(cubinet_kernel_load(tiles(), nullptr, &actual), predicted);
      EXPECT_EQ(actual, chosen);
      EXPECT_EQ(sim::loads().size(), chosen ? 1 : 0);
    }
  }
}

TEST_F(Prediction, RefusesAGpuOrDriverThatItCannotRead) {
  EXPECT_EQ(predict(tiles(), {.sm = 9}), CUBINET_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(predict(tiles(), {.sm = 90, .driver = "12.4"}), CUBINET_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(predict(tiles(), {.sm = 90, .cuda = 550}), CUBINET_ERROR_INVALID_ARGUMENT);
}

TEST_F(Prediction, ThePlannedPoolsCanBeListedAndAskedAbout) {
  std::vector<std::string> lines;
  while (const cubinet_gpu* pool = cubinet_bundle_pool(bundle, lines.size())) {
    ASSERT_THAT(predict(tiles(), *pool), Succeeds());
    lines.push_back(std::string(pool->name) + " " + (pool->driver ? pool->driver : "any") + " " +
                    chosen->target);
  }
  EXPECT_THAT(lines, testing::UnorderedElementsAre("training 535.54.03 sm_80", "graphics any sm_86",
                                                   "serving 550 sm_90a"));
}

TEST_F(Prediction, RanksLocalGpusWithoutMakingAContext) {
  using testing::Pair;
  boot_gpus({75, 120, 80, 90, 80});
  EXPECT_THAT(ranking(),
              ElementsAre(Pair(3, CUBINET_VERDICT_NATIVE), Pair(2, CUBINET_VERDICT_NATIVE),
                          Pair(4, CUBINET_VERDICT_NATIVE), Pair(1, CUBINET_VERDICT_JIT),
                          Pair(0, CUBINET_VERDICT_FAILS)));
  EXPECT_EQ(sim::calls("cuDevicePrimaryCtxRetain") + sim::calls("cuLibraryLoadData"), 0);
}

}  // namespace
}  // namespace cubinet::test
