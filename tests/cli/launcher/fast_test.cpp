// Slices through the launcher: when they are used, and that the result is nvcc's either way.

#include "cli/launcher/fast_mode.h"
#include "core/bundle.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

constexpr const char* other_code = "not pruned: its own code differs from the witness's";

class FastModeByToolkit : public FastMode, public testing::WithParamInterface<const char*> {};

TEST_P(FastModeByToolkit, KeepsWhatIsReachedWithoutBeingNamed) {
  compiler = nvcc(GetParam());
  expect_nvccs_object(read_file(source_path("tests/data/fast/indirect.cu")),
                      compile_for({75, 80, 86, 90}) + Arguments{"--extended-lambda"});
  EXPECT_EQ(sliced(), 3);
}

// Host code is the first to use `h<long>`, and the only one to use `dead`.
TEST_P(FastModeByToolkit, LiteralsHaveTheNamesAndTheOrderThatDeadCodeGivesThem) {
  compiler = nvcc(GetParam());
  expect_nvccs_object(R"(#include <cassert>
#include <cstdio>
template <class T> __host__ __device__ void dead(T) { printf("dead"); }
template <class T> __host__ __device__ void g(T x) { assert(x); printf("g"); }
template <class T> __host__ __device__ void h(T x) { assert(x > 1); printf("h"); }
void first() { h(1L); dead(1); }
template <int N> __global__ void k(int* p) { g(*p); h(long(N + *p)); }
void launch() { k<1><<<1, 1>>>(nullptr); }
__global__ void plain() { printf("plain"); }
void again() { k<2><<<1, 1>>>(nullptr); }
)",
                      compile_for({75, 80, 90}));
  EXPECT_EQ(sliced(), 2);
  EXPECT_EQ(runs_of("cicc"), 4);
}

INSTANTIATE_TEST_SUITE_P(Launcher, FastModeByToolkit, testing::Values("12.4", "13.0", "13.5"));

TEST_F(FastMode, KeepsWhatHasANextBest) {
  expect_nvccs_object(read_file(source_path("tests/data/fast/next_best.cu")),
                      compile_for({75, 80, 120}) + Arguments{"-std=c++20", "-w"});
  EXPECT_EQ(sliced(), 2);
}

TEST_F(FastMode, KernelsOfUnnamedTypesKeepNvccsNames) {
  expect_nvccs_object(
      "enum { unused };\nenum { used };\n"
      "template <auto Value> __global__ void k(int* p) { *p = Value; }\n"
      "template __global__ void k<used>(int*);\nint first = 1;\n",
      {"-fatbin", "k.cu", "-w", "-arch=compute_80", "-code=sm_80",
       "-gencode=arch=compute_90,code=sm_90"});
}

TEST_F(FastMode, AKernelThatTakesALambdaGetsAWideSlice) {
  expect_nvccs_object(
      "template <class F> __global__ void k(F f, int* p) { *p = f(); }\n"
      "void launch(int n) { k<<<1, 1>>>([=] __device__ { return n; }, nullptr); }\n",
      compile_for({80, 120}) + Arguments{"--extended-lambda"});
  EXPECT_EQ(fast("slice widened: an instance has no name, as for a lambda"), 1);
}

TEST_F(FastMode, TargetsWithOtherKernelsGetAWitnessOfTheirOwn) {
  expect_nvccs_object(R"(#include <cstdio>
inline __device__ float old_way(float x) { printf("old"); return sqrtf(x); }
__global__ void k(float* p) {
#if __CUDA_ARCH__ < 900
  *p = old_way(*p);
#endif
})",
                      compile_for({75, 80, 86, 90, 120}));
  EXPECT_EQ(fast(other_code), 1);
  EXPECT_EQ(sliced(), 3);
}

TEST_F(FastMode, ALibrarysBranchesKeepWhatTheyNeed) {
  expect_nvccs_object(
      "#include <cuda_bf16.h>\n__global__ void k(nv_bfloat16* p) { *p = __hadd(*p, hexp(p[1])); "
      "}\n",
      compile_for({75, 80, 120}));
  EXPECT_EQ(sliced(), 2);
}

TEST_F(FastMode, AConstantThatOneTargetLeavesUnusedIsAWarningOfThatTarget) {
  write("k.cu",
        "static constexpr int n = 4;\ninline __device__ int unused() {\n"
        "#if __CUDA_ARCH__ == 750\n  return 1;\n#else\n  return n;\n#endif\n}\n" +
            kernel_storing("1"));
  EXPECT_EQ(expect_as_nvcc(compile_for({75, 90}) + Arguments{"-Werror=all-warnings"}), Way::failed);
}

TEST_F(FastMode, HostCodeThatDiffersByTargetIsCompiledForItsAssertionsAndInstances) {
  const std::string source = R"(
template <int N> struct Config {
#if __CUDA_ARCH__ == 800
  static_assert(N <= 2, "too many stages");
  static constexpr int n = 1;
#else
  static constexpr int n = N;
#endif
};
template <int N> __global__ void k(int* p) { *p = N; }
void launch() { k<Config<STAGES>::n><<<1, 1>>>(nullptr); }
)";
  expect_nvccs_object(source, compile_for({80, 120}) + Arguments{"-DSTAGES=2"});
  EXPECT_EQ(fast(other_code), 1);
  EXPECT_EQ(expect_as_nvcc(compile_for({80, 120}) + Arguments{"-DSTAGES=4"}), Way::failed);
}

TEST_F(FastMode, UnusedDeviceCodeStillFailsForATargetThatLacksWhatItCalls) {
  for (const std::string code :
       {"inline __device__ int f() { @ }", "struct A { __host__ __device__ int f() { @ } };"}) {
    write("k.cu", replace_all(code, "@",
                              "\n#ifdef __CUDA_ARCH__\nreturn __reduce_add_sync(1, 1);\n#endif\n"
                              "return 0;") +
                      kernel_storing("1"));
    EXPECT_EQ(expect_as_nvcc(compile_for({75, 80}) + Arguments{"-w"}), Way::failed);
  }
}

TEST_F(FastMode, ACommentRunsNoCompilerAndAHostEditOnlyTheWitness) {
  const std::string kernel = "static __global__ void k(float* p) { *p = sqrtf(*p); }\n";
  const std::string start = "void start() { k<<<1, 1>>>(nullptr); }\n";
  const Arguments arguments = compile_for({75, 80, 90});
  expect_nvccs_object(kernel + start, arguments);
  EXPECT_EQ(runs_of("cicc"), 4);

  expect_nvccs_object("// A comment\n\n" + kernel + "\n" + start, arguments);
  EXPECT_EQ(runs_of("cicc"), 4);
  EXPECT_EQ(runs_of("cudafe++"), 1);
  expect_nvccs_object(kernel + start + "int other() { return 2; }\n", arguments);
  EXPECT_EQ(runs_of("cicc"), 5);
  EXPECT_EQ(runs_of("ptxas"), 3);
}

TEST_F(FastMode, ABundlesHostEditRunsNeitherTheOptimiserNorPtxas) {
  const Arguments build = {"build", "k.cu", "--gpu",     "A100", "--mode",
                           "fast",  "-o",   "k.cubinet", "--",   no_runtime};
  write("k.cu", kernel_storing("1"));
  ASSERT_THAT(cubinet(build), ExitsWith(0));
  // The manifest has a digest of the source, so only the images stay the same.
  const auto images = [&] { return std::string(BundleView(read("k.cubinet")).payload()); };
  const std::string before = images();

  write("k.cu", "// A comment\nint other() { return 2; }\n" + kernel_storing("1"));
  ASSERT_THAT(cubinet(build), ExitsWith(0));
  EXPECT_TRUE(images() == before);
  EXPECT_EQ(runs_of("optimiser"), 1);
  EXPECT_EQ(runs_of("ptxas"), 1);
}

TEST_F(FastMode, MovedLinesCountWhereTheyReachTheCode) {
  for (const auto& [value, flag] : {std::pair{"__builtin_LINE()", "-O2"}, {"1", "-lineinfo"}})
    for (const std::string blank_lines : {"", "\n\n"})
      expect_nvccs_object(blank_lines + kernel_storing(value),
                          compile_for({80, 90}) + Arguments{flag});
  EXPECT_EQ(sliced(), 4);
}

TEST_F(FastMode, AWarningThatAllTargetsShareIsPrintedOnceAndMovesWithItsLine) {
  for (const std::string blank_lines : {"", "\n"}) {
    write("k.cu", blank_lines + "__global__ void k() { int unused; }\nvoid f() { int also; }\n");
    const Outcome outcome = launch(compile_for({75, 80, 90}));
    EXPECT_THAT(outcome, ExitsWith(0));
    EXPECT_EQ(outcome.err, seen_with_nvcc(compile_for({90})).outcome.err);
  }
  EXPECT_EQ(sliced(), 4);
}

TEST_F(FastMode, OneTargetsWarningsAndErrorsAreNvccs) {
  const auto only_for_80 = [](const std::string& code) {
    return kernel_storing("1") + "inline __device__ void f() {\n#if __CUDA_ARCH__ == 800\n" + code +
           "\n#endif\n}\n";
  };
  expect_nvccs_object(only_for_80("int unused;"), compile_for({80, 90}));
  EXPECT_EQ(fast("not pruned: the target has warnings of its own"), 1);
  EXPECT_EQ(expect_as_nvcc(compile_for({80, 90}) + Arguments{"-Werror=all-warnings"}), Way::failed);
  write("k.cu", only_for_80("undeclared;"));
  EXPECT_EQ(expect_as_nvcc(compile_for({80, 90})), Way::failed);
  EXPECT_EQ(fast(other_code), 1);
}

TEST_F(FastMode, WarningsAsErrorsStopNoSliceAndFailForHostCode) {
  const std::string source =
      "static int helper() { return 1; }\nint host() { return helper(); }\n" +
      kernel_storing("sizeof(helper())");
  for (const std::string flag : {"-Werror=all-warnings", "-diag-error=177"}) {
    expect_nvccs_object(source, compile_for({80, 90}) + Arguments{flag});
    write("k.cu", source + "void other() { int unused; }\n");
    EXPECT_EQ(expect_as_nvcc(compile_for({80, 90}) + Arguments{flag}), Way::failed);
  }
  EXPECT_EQ(sliced(), 2);
  EXPECT_GT(fast("not pruned: the witness did not compile"), 0);
}

TEST_F(FastMode, CompilesToPtxThoughThatHasNoLaunchStubs) {
  expect_nvccs_object(kernel_storing("1"), {"-ptx", "k.cu", "-arch=sm_90"});
}

TEST_F(FastMode, SomeSourcesAreNotSliced) {
  const Arguments arguments = compile_for({80, 90});
  expect_nvccs_object(kernel_storing("1"), arguments + Arguments{"-rdc=true"});
  EXPECT_EQ(fast("not pruned: relocatable code"), 2);
  expect_nvccs_object(kernel_storing("1") + "void digraphs() <% %>\n", arguments);
  EXPECT_EQ(fast("not pruned: unusual characters"), 1);
}

TEST_F(FastMode, NoSliceIsTriedThatWouldKeepMostOfTheSource) {
  expect_nvccs_object(kernel_storing("1"), {"-fatbin", "k.cu", no_runtime, "-arch=all-major"});
  EXPECT_EQ(runs_of("cicc"), fast("not pruned: a slice would not pay") + 1);
  EXPECT_EQ(sliced(), 0);
}

TEST_F(FastMode, TheTraceSaysWhatASliceKept) {
  environment["CUBINET_TRACE"] = path("trace.json");
  expect_nvccs_object("#include <cuda_fp16.h>\n__global__ void k(__half* p) { *p += *p; }\n",
                      compile_for({80, 90}));
  const std::string summary = must_run({built_path("bin/cubinet"), "trace", "trace.json"});
  EXPECT_THAT(summary, HasSubstr("slices of k.cu\n  a narrow slice keeps "));
  EXPECT_THAT(summary, HasSubstr("% for `__half` at k.cu:2\n"));
}

}  // namespace
}  // namespace cubinet::test
