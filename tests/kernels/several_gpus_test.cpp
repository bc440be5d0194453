// examples/several_gpus, on simulated GPUs whose kernels run on the emulator.
#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class SeveralGpus : public Workspace {
 protected:
  // Returns what the emulator ran, once the example has found its numbers right.
  std::vector<std::string> launches(const Arguments& command, const Environment& environment) {
    const Outcome outcome = run(command, environment);
    EXPECT_THAT(outcome, ExitsWith(0));
    EXPECT_THAT(out = outcome.out, HasSubstr("The gathered products equal the CPU's."));
    const auto all = lines(outcome.err);
    return {all.begin(), all.end()};
  }

  std::string out;
};

TEST_F(SeveralGpus, BuiltAgainstTheInstalledPackageGivesEachGpuItsVariantAndStream) {
  must_run({CMAKE, "--install", built_path(""), "--prefix", path("prefix")});
  must_run({CMAKE, "-S", source_path("examples/several_gpus"), "-B", "build", "-GNinja",
            "-DCMAKE_PREFIX_PATH=" + path("prefix").string(),
            "-DCUDAToolkit_NVCC_EXECUTABLE=" + nvcc().string()});
  must_run({CMAKE, "--build", "build"});
  EXPECT_THAT(must_run({"build/several_gpus"}, {{"LD_LIBRARY_PATH", real_libcuda().parent_path()},
                                                {"CUDA_VISIBLE_DEVICES", ""}}),
              AllOf(HasSubstr("Nothing ran on a GPU"), Not(HasSubstr("equal"))));

  // The real CUDA runtime cannot start on the simulator, so a stand-in is linked ahead of it.
  must_run({CMAKE, "build", "-DCMAKE_EXE_LINKER_FLAGS=" EMULATED_MACHINE_FLAGS});
  must_run({CMAKE, "--build", "build"});
  EXPECT_THAT(
      launches({"build/several_gpus", "8"}, {{"CUBINET_SIM_GPUS", "7.5=T4,8.0=A100,9.0=H100"}}),
      testing::UnorderedElementsAre("GPU 0, own stream: sm_75 of gemm/sm75.cu, grid 1x2x2",
                                    "GPU 1, own stream: sm_80 of gemm/sm80.cu, grid 1x2x3",
                                    "GPU 2, own stream: sm_90a of gemm/tma.cu, grid 6x1x1"));
  EXPECT_THAT(read_file(source_path("examples/several_gpus/README.md")), HasSubstr(out));
}

TEST_F(SeveralGpus, LeavesOutAGpuThatTheBundleDoesNotServeAndOneThatIsNotNeeded) {
  EXPECT_THAT(launches({SIMULATED_EXAMPLE, "2"}, {{"CUBINET_SIM_GPUS", "7.0=V100,9.0,8.6,7.5=T4"}}),
              ElementsAre("GPU 1, own stream: sm_90a of gemm/tma.cu, grid 2x1x1",
                          "GPU 2, own stream: sm_86 of gemm/sm80.cu, grid 1x2x1"));
  EXPECT_THAT(out, AllOf(HasSubstr("GPU 0 (V100, sm_70) is left out: "),
                         HasSubstr("GPU 3 (T4, sm_75) is not needed")));
}

TEST_F(SeveralGpus, GetTheirCubinsUnderEagerLoading) {
  EXPECT_THAT(launches({SIMULATED_EXAMPLE, "3"},
                       {{"CUBINET_SIM_GPUS", "9.0,8.6"}, {"CUDA_MODULE_LOADING", "EAGER"}}),
              ElementsAre("GPU 0, own stream: sm_90a of gemm/tma.cu, grid 4x1x1",
                          "GPU 1, own stream: sm_86 of gemm/sm80.cu, grid 1x2x1"));
}

TEST_F(SeveralGpus, OneIsEnoughAndTheExampleSaysThatItSplitNothing) {
  EXPECT_THAT(launches({SIMULATED_EXAMPLE, "2"}, {{"CUBINET_SIM_GPUS", "8.0"}}),
              ElementsAre("GPU 0, own stream: sm_80 of gemm/sm80.cu, grid 1x2x2"));
  EXPECT_THAT(out, HasSubstr("the batch is not split"));
}

TEST_F(SeveralGpus, TheExampleFailsWithNoneThatItCanUseOrABadBatch) {
  const Outcome unserved = run({SIMULATED_EXAMPLE}, {{"CUBINET_SIM_GPUS", "7.0"}});
  EXPECT_THAT(unserved, ExitsWith(1));
  EXPECT_THAT(unserved.err, HasSubstr("nothing ran"));
  for (const char* batch : {"0", "-1", "many", "2x", "99999999999"})
    EXPECT_THAT(run({SIMULATED_EXAMPLE, batch}).err, HasSubstr("from 1 to 10000")) << batch;
}

}  // namespace
}  // namespace cubinet::test
