// The Triton example, and the kit's check of prebuilt images, on the simulated driver.
#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class TritonExample : public Workspace {
 protected:
  Environment with_triton() const {
    return {{"PYTHONPATH", triton()}, {"TRITON_CACHE_DIR", path("triton cache")}};
  }
};

TEST_F(TritonExample, BuildsAgainstTheInstalledPackageAndSumsOnEveryGpu) {
  const fs::path stand_in = SIMULATED_SUM_ROWS;
  must_run({CMAKE, "--install", built_path(""), "--prefix", path("prefix")});
  must_run({CMAKE, "-S", source_path("examples/triton"), "-B", "my build", "-GNinja",
            "-DCMAKE_PREFIX_PATH=" + path("prefix").string(),
            "-DCUDAToolkit_NVCC_EXECUTABLE=" + nvcc().string(),
            std::string("-DPython3_EXECUTABLE=") + PYTHON,
            "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed " + shell_quote(stand_in.native())});
  EXPECT_THAT(must_run({CMAKE, "--build", "my build"}, with_triton()), Not(HasSubstr("warning")));

  const auto run_on = [&](const char* gpus) {
    return must_run({"my build/sum_rows"},
                    {{"CUBINET_SIM_GPUS", gpus}, {"LD_LIBRARY_PATH", stand_in.parent_path()}});
  };
  EXPECT_THAT(
      run_on("8.6=Ampere,9.0=Hopper,7.5=Turing,12.0=Blackwell"),
      AllOf(ContainsRegex("training +sm_80 +gets sm_80 of sum_rows.sm_80.cubin"),
            ContainsRegex("serving +sm_90 +gets sm_90a of sum_rows.sm_90.cubin"),
            ContainsRegex("desktops +sm_75 +gets sm_75 of sum_rows.cu\n"),
            ContainsRegex("Ampere [^\n]*sm_80.cubin, and its sums equal"),
            ContainsRegex("Hopper [^\n]*sm_90.cubin, and its sums equal"),
            ContainsRegex("Turing [^\n]*sm_75 of sum_rows.cu, and its sums equal"),
            ContainsRegex("Blackwell [^\n]*compute_90 of sum_rows.cu, and its sums equal")));
  EXPECT_THAT(run_on(""), HasSubstr("Nothing ran on a GPU"));
}

TEST_F(TritonExample, AFallbackWithoutTheScratchPointersIsToldToAddThem) {
  fs::create_directories(path(""));
  fs::copy(source_path("examples/triton"), path(""));
  must_run({PYTHON, "compile.py", "."}, with_triton());
  write("sum_rows.cu", "extern \"C\" __global__ void sum_rows(const float*, float*, int) {}\n");
  write("cubinet.toml", read("cubinet.toml") + "block = 256\n");
  const Outcome outcome = cubinet({"build", "cubinet.toml", "--gpu", "H100"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("sm_90a takes (8, 8, 4, 8, 8) bytes"),
                    HasSubstr("add 2 `void*` parameters to the kernel in `sum_rows.cu`"),
                    HasSubstr("its block is 256x1x1, and its source requires 128x1x1")));
}

using PrebuiltCheck = Workspace;

TEST_F(PrebuiltCheck, PassesEveryFormWhereTheSumsAreComputed) {
  EXPECT_THAT(must_run({built_path("bin/simulated_prebuilt")}, {{"CUBINET_SIM_GPUS", "9.0,7.5"}}),
              AllOf(HasSubstr("pass  triton: sm_90a of"), HasSubstr("skip  triton"),
                    HasSubstr("pass  ptx: compute_75"), HasSubstr("pass  fatbin: sm_90 of"),
                    HasSubstr("pass  cubin: sm_75 of")));
}

TEST_F(PrebuiltCheck, FailsEveryFormOnADriverThatComputesNothing) {
  const Outcome outcome = run({built_path("bin/idle_prebuilt")}, {{"CUBINET_SIM_GPUS", "8.0"}});
  EXPECT_THAT(outcome, ExitsWith(1));
  for (const std::string form : {"triton", "ptx", "fatbin", "cubin"})
    EXPECT_THAT(outcome.out, HasSubstr("FAIL  " + form + ": the sums of"));
}

TEST_F(PrebuiltCheck, SaysThatNothingRanWithoutAGpu) {
  const Outcome outcome =
      run({built_path("bin/kit_prebuilt")},
          {{"LD_LIBRARY_PATH", real_libcuda().parent_path()}, {"CUDA_VISIBLE_DEVICES", ""}});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.out, HasSubstr("Nothing ran on a GPU"));
}

}  // namespace
}  // namespace cubinet::test
