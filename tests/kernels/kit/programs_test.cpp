// The kit's program and the example, as far as a machine without a GPU can take them.
#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using KernelKit = Workspace;

TEST_F(KernelKit, ReachesEveryVariantThatTheCardCanRun) {
  Arguments command = {SIMULATED_KIT, "check"};
  for (const auto& file : fs::directory_iterator(PEELED))
    if (file.path().filename().native().starts_with("reference-")) command.push_back(file.path());
  const std::string out =
      must_run(command, {{"CUBINET_SIM_GPUS", "9.0"}, {"KIT_FIRST_CASE_ONLY", "1"}});
  for (const char* line :
       {"GEMM f16, gemm/tma.cu, sm_90a", "GEMM f16, gemm/sm80.cu, sm_90",
        "GEMM f16, gemm/sm75.cu, sm_90", "GEMM f16, gemm/portable.cu, sm_90",
        "GEMM f16, gemm/sm80.cu, compute_86", "GEMM e4m3, gemm/sm80.cu, sm_90",
        "attention 128 bf16, attention/tma.cu, sm_90a", "GEMM e4m3, gemm/tma.cu, sm_90a",
        "attention 128 bf16, attention/sm90a.cu, sm_90a",
        "attention 128 bf16, attention/tensor.cu, sm_90",
        "attention 64 f16, attention/portable.cu, sm_90"})
    EXPECT_THAT(out, HasSubstr(std::string("pass  ") + line));
}

TEST_F(KernelKit, TimesBesideCeilingsAndBaselinesAndSaysWhichRivalIsMissing) {
  const std::string out =
      must_run({SIMULATED_KIT, "time", "64"}, {{"CUBINET_SIM_GPUS", "9.0"},
                                               {"CUBLAS_LIBRARY", "/none/cublas"},
                                               {"CUDNN_LIBRARY", "/none/cudnn"}});
  for (const char* line :
       {"Simulated GPU", "ceiling, copy", "ceiling, FP32", "ceiling, FP16 tensor cores", "CPU loop",
        "GEMM f16 NN, gemm/tma.cu", "GEMM e4m3 NT", "cuBLAS: not timed: /none/cublas was not found",
        "cuDNN: not timed: /none/cudnn was not found"})
    EXPECT_THAT(out, HasSubstr(line));
  EXPECT_THAT(out, AllOf(ContainsRegex("unfused: [^\n]*same results"), Not(HasSubstr("goal"))));
}

using ReferenceExample = Workspace;

TEST_F(ReferenceExample, BuildsAgainstTheInstalledPackageAndShowsWhatEachPoolGets) {
  must_run({CMAKE, "--install", built_path(""), "--prefix", path("prefix")});
  EXPECT_EQ(read("prefix/share/cubinet/reference.cubinet"), read_file(REFERENCE_BUNDLE));
  must_run({CMAKE, "-S", source_path("examples/reference"), "-B", "build", "-GNinja",
            "-DCMAKE_PREFIX_PATH=" + path("prefix").string()});
  must_run({CMAKE, "--build", "build"});
  EXPECT_THAT(must_run({"build/reference"}),
              AllOf(ContainsRegex("t4 .*GEMM f16 +gemm/sm75.cu +sm_75"),
                    ContainsRegex("GEMM bf16 +gemm/tma.cu +sm_90a"),
                    ContainsRegex("GEMM e4m3 +gemm/tma.cu +sm_90a"),
                    ContainsRegex("attention bf16 +attention/tma.cu +sm_90a"),
                    ContainsRegex("GEMM e4m3 +this GPU has no FP8"),
                    ContainsRegex("attention f16 +attention/tensor.cu +sm_120")));
}

}  // namespace
}  // namespace cubinet::test
