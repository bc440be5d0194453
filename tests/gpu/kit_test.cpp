// The GPU kit and the GEMM example, as far as a machine without a GPU can take them.
#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Environment real_driver_without_gpu() {
  return {{"LD_LIBRARY_PATH", real_libcuda().parent_path()}, {"CUDA_VISIBLE_DEVICES", ""}};
}

using Kit = Workspace;

TEST_F(Kit, IsSmallAndWithoutAGpuSaysThatNothingRanAndFails) {
  fs::create_directories(path(""));
  fs::copy(built_path("gpu-kit"), path("moved kit"), fs::copy_options::recursive);
  uintmax_t size = 0;
  for (const auto& file : fs::recursive_directory_iterator(path("moved kit")))
    size += file.is_directory() ? 0 : file.file_size();
  EXPECT_LT(size, 50'000'000);
  EXPECT_THAT(must_run({"readelf", "-d", "moved kit/checks", "moved kit/gemm", "moved kit/kernels",
                        "moved kit/questions", "moved kit/runner", "moved kit/several_gpus",
                        "moved kit/streams"}),
              Not(ContainsRegex("libcu|libstdc|libzstd|libfmt")));

  const Outcome outcome = run({"moved kit/run.sh"}, real_driver_without_gpu());
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("finds no GPU"), HasSubstr("Nothing ran on a GPU"),
                                 Not(HasSubstr("passed"))));
  EXPECT_THAT(read("cubinet-record.json"),
              AllOf(HasSubstr(R"("simulated": false)"), HasSubstr(R"("init_result": 100)")));
  EXPECT_THAT(
      run({"python3", "moved kit/python/python_checks.py", "moved kit/python/python_ops.cubinet"},
          {{"LD_LIBRARY_PATH", built_path("tests/simulator/driver")}})
          .out,
      HasSubstr("FAIL  arrays: the results differ"));
}

TEST_F(Kit, FailsEveryCheckOfResultsOnADriverThatComputesNothing) {
  const Outcome outcome = run({SIMULATED_CHECKS, PTX_BUNDLE}, {{"CUBINET_SIM_GPUS", "9.0,8.6"}});
  EXPECT_THAT(outcome, ExitsWith(1));
  for (const char* line :
       {"FAIL  choice: the loader chose sm_90", "FAIL  results: the results differ",
        "FAIL  PTX fallback: the results differ", "FAIL  large shared memory: the data came back",
        "FAIL  clusters: the blocks did not", "pass  clusters: none on this GPU",
        "FAIL  variables: two kernels", "FAIL  foreign stream: the results differ",
        "FAIL  graph capture: the results differ", "FAIL  device reset: the kernel did not run",
        "FAIL  block size: 0 threads", "FAIL  open cluster size: 0 threads",
        "FAIL  limits: 0 threads", "FAIL  compact bundle: the results differ",
        "FAIL  spliced bundle: the results differ", "FAIL  start-up check: the loader chose",
        "pass  launch overhead"})
    EXPECT_THAT(outcome.out, HasSubstr(line));
}

TEST_F(Kit, PassesItsChecksOfShapesAndEagerLoadingWhenTheHostCountsThreads) {
  const Outcome outcome = run({SIMULATED_CHECKS, PTX_BUNDLE}, {{"CUBINET_SIM_GPUS", "9.0,8.6"},
                                                               {"CUDA_MODULE_LOADING", "EAGER"},
                                                               {"KIT_KERNELS_ON_HOST", "1"}});
  for (const char* line :
       {"pass  block size", "pass  open cluster size", "pass  limits",
        "skip  block size: this GPU has no clusters",
        "pass  eager loading: sm_90 here, beside sm_80",
        "pass  eager loading: sm_80 here, beside sm_90", "skip  launch overhead"})
    EXPECT_THAT(outcome.out, HasSubstr(line));
}

TEST_F(Kit, ChecksTypedLaunchesIfItWasBuiltWithTheScanner) {
  const Arguments step = {SIMULATED_CHECKS, PTX_BUNDLE, "--step", "typed-launch"};
  const bool has_scanner = is_file(built_path("bin") / "cubinet-scan");
  EXPECT_THAT(run(step).out, HasSubstr(has_scanner ? "FAIL  typed launch" : "skip  typed launch"));
  EXPECT_THAT(run(step, {{"KIT_KERNELS_ON_HOST", "1"}}), ExitsWith(0));
}

TEST_F(Kit, HasABundleWhoseCubinsWereReallySpliced) {
  EXPECT_THAT(
      cubinet({"cache", "stats"}, {{"CUBINET_CACHE_DIR", built_path("tests/gpu/spliced/cache")}})
          .out,
      AllOf(HasSubstr("cubin spliced"), HasSubstr("kernels not optimised again")));
}

TEST_F(Kit, SaysWhyItSkipsTheCheckOfEagerLoading) {
  EXPECT_THAT(run({SIMULATED_CHECKS, PTX_BUNDLE}, {{"CUDA_MODULE_LOADING", "EAGER"}}).out,
              HasSubstr("skip  eager loading: it needs two GPUs"));
  EXPECT_THAT(run({SIMULATED_CHECKS, PTX_BUNDLE}, {{"CUBINET_SIM_GPUS", "9.0,8.6"}}).out,
              HasSubstr("skip  eager loading: it needs CUDA_MODULE_LOADING=EAGER"));
}

TEST_F(Kit, LaunchesOnStreamsOfOtherContextsAndSaysWhatTheDriverItselfDoes) {
  const auto output = [&](const char* gpus, const char* cuda) {
    return must_run(
        {SIMULATED_STREAMS},
        {{"CUBINET_SIM_GPUS", gpus}, {"CUBINET_SIM_CUDA", cuda}, {"KIT_KERNELS_ON_HOST", "1"}});
  };
  EXPECT_THAT(output("9.0,8.6", "12040"),
              AllOf(ContainsRegex("pass  no context current: .*itself refuses"),
                    ContainsRegex("pass  another GPU's context current: .*itself refuses")));
  EXPECT_THAT(output("9.0", "13000"),
              AllOf(ContainsRegex("pass  no context current: .*itself takes"),
                    HasSubstr("skip  another GPU's context current: it needs two GPUs")));
  const Outcome idle = run({SIMULATED_STREAMS});
  EXPECT_THAT(idle, ExitsWith(1));
  EXPECT_THAT(idle.out, HasSubstr("FAIL  no context current: 0 of 4 launches ran"));
  EXPECT_THAT(run({SIMULATED_STREAMS}, {{"CUBINET_SIM_GPUS", ""}}), ExitsWith(2));
}

// A stand-in for nvidia-smi names the GPU, and nothing can run on it.
TEST_F(Kit, PrunesItsProgramAndAnyPyTorchAndFailsUnlessTheyRun) {
  const auto script = [&](const char* name, const std::string& body) {
    fs::permissions(write(name, "#!/bin/sh\n" + body), fs::perms::owner_all);
  };
  script("bin/nvidia-smi",
         "echo name, compute_cap, driver_version; echo NVIDIA H100, 9.0, 580.65\n");
  script("bin/python3", "exit 1\n");
  Environment environment = real_driver_without_gpu();
  environment["PATH"] = path("bin").string() + ':' + *environment_variable("PATH");
  const std::string step = built_path("gpu-kit/pruned.sh");

  const Outcome programs = run({step, "programs"}, environment);
  EXPECT_THAT(programs, ExitsWith(1));
  EXPECT_THAT(programs.out, AllOf(HasSubstr("shrunk, recompressed"), HasSubstr("FAIL  pruned"),
                                  HasSubstr("FAIL  assembled"), Not(HasSubstr("pass"))));
  EXPECT_THAT(must_run({oracle("cuobjdump"), "-lelf", "-lptx", built_path("gpu-kit/assembled")}),
              AllOf(HasSubstr("sm_90.cubin"), Not(HasSubstr(".ptx"))));
  EXPECT_THAT(must_run({step, "torch"}, environment), HasSubstr("skip  torch"));

  // This one prints the size of the library that it would load, as its results.
  write("site/torch/lib/libtorch_cuda.so", read_file(built_path("gpu-kit/ordinary")));
  script("bin/python3", "site=${PYTHONPATH:-" + path("site").string() + R"(}
    if [ "$2" = where ]; then echo "$site"; else wc -c <"$site/torch/lib/libtorch_cuda.so"; fi)");
  const Outcome torch = run({step, "torch"}, environment);
  EXPECT_THAT(torch, ExitsWith(1));
  EXPECT_THAT(torch.out, AllOf(HasSubstr("shrunk"), HasSubstr("FAIL  torch: the results differ")));
}

using GemmExample = Workspace;

TEST_F(GemmExample, BuildsAgainstTheInstalledPackageAndSaysThatNothingRan) {
  must_run({CMAKE, "--install", built_path(""), "--prefix", path("prefix")});
  must_run({CMAKE, "-S", source_path("examples/gemm"), "-B", "build", "-GNinja",
            "-DCMAKE_PREFIX_PATH=" + path("prefix").string(),
            "-DCUDAToolkit_NVCC_EXECUTABLE=" + nvcc().string()});
  must_run({CMAKE, "--build", "build"});
  EXPECT_THAT(must_run({"build/gemm"}, real_driver_without_gpu()),
              AllOf(ContainsRegex("training +sm_80 +gets sm_80 of gemm_pipelined.cu"),
                    ContainsRegex("workstations +sm_89 +gets sm_89 of gemm_portable.cu"),
                    ContainsRegex("serving +sm_90 +gets sm_90 of gemm_pipelined.cu"),
                    HasSubstr("finds no GPU"), HasSubstr("Nothing ran on a GPU")));
}

TEST_F(GemmExample, BothVariantsGiveTheProductWhenHostThreadsRunTheirSource) {
  EXPECT_THAT(must_run({SIMULATED_GEMM}, {{"CUBINET_SIM_GPUS", "8.9=Here"}}),
              ContainsRegex("Here .*gemm_portable.cu.*equals the CPU's"));
  EXPECT_THAT(must_run({SIMULATED_GEMM}, {{"CUBINET_SIM_GPUS", "9.0=Here"}}),
              ContainsRegex("Here .*gemm_pipelined.cu.*equals the CPU's"));
}

TEST_F(GemmExample, InTheKitHasPtxForTheOldestGpuWhenMachineCodeIsRefused) {
  const Outcome outcome =
      run({SIMULATED_GEMM}, {{"CUBINET_SIM_GPUS", "7.5=Here"}, {"CUDA_FORCE_PTX_JIT", "1"}});
  EXPECT_THAT(outcome.out, ContainsRegex("Here .*compute_75.*equals the CPU's"));
  EXPECT_THAT(outcome.err, HasSubstr("the driver rejected the sm_75 image"));
}

}  // namespace
}  // namespace cubinet::test
