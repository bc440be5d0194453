#include <fmt/core.h>

#include "cli/launcher/compiling.h"
#include "compile/cache/statistics.h"
#include "core/bundle.h"

namespace cubinet::test {
namespace {

Arguments compile_for(std::initializer_list<int> sms) {
  Arguments flags{"-c", "k.cu"};
  for (const int sm : sms)
    flags.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", sm));
  return flags;
}

class FastMode : public Compiling {
 protected:
  FastMode() { environment["CUBINET_MODE"] = "fast"; }

  uint64_t fast(std::string_view what) const {
    return count(std::string(compile::counter::fast_mode).append(what));
  }
  uint64_t runs_of(std::string_view tool) const {
    return count(std::string(compile::counter::stage_run).append(tool));
  }
  uint64_t redone() const { return fast("redone unpruned, for nvcc's messages"); }
};

class FastModeByToolkit : public FastMode, public testing::WithParamInterface<const char*> {};

TEST_P(FastModeByToolkit, KeepsWhatIsReachedWithoutBeingNamed) {
  compiler = nvcc(GetParam());
  write("k.cu", read_file(source_path("tests/data/fast/indirect.cu")));
  EXPECT_EQ(expect_as_nvcc(compile_for({80}) + Arguments{"--extended-lambda"}), Way::staged);
  EXPECT_EQ(fast("run on pruned text"), 1);
  EXPECT_EQ(redone(), 0);
}

INSTANTIATE_TEST_SUITE_P(Launcher, FastModeByToolkit, testing::Values("12.4", "13.0", "13.5"));

TEST_F(FastMode, KeepsWhatHasANextBest) {
  write("k.cu", read_file(source_path("tests/data/fast/next_best.cu")));
  EXPECT_EQ(expect_as_nvcc(compile_for({80}) + Arguments{"-std=c++20", "-w"}), Way::staged);
  EXPECT_EQ(fast("run on pruned text"), 1);
  EXPECT_EQ(redone(), 0);
}

TEST_F(FastMode, KernelsOfUnnamedTypesKeepNvccsNames) {
  write("k.cu",
        "enum { unused };\nenum { used };\n"
        "template <auto Value> __attribute__((global)) void k(int* p) { *p = Value; }\n"
        "template __attribute__((global)) void k<used>(int*);\n");
  EXPECT_THAT(cubinet({"build", "k.cu", "--gpu", "A100", "--gpu", "H100", "--mode", "verify", "-o",
                       "k.cubinet", "--", no_runtime}),
              ExitsWith(0));
  EXPECT_EQ(redone(), 2);
}

TEST_F(FastMode, HostAndCommentEditsRunNeitherCiccNorPtxas) {
  const std::string kernel = "static __global__ void k(float* p) { *p = sqrtf(*p); }\n";
  write("k.cu", kernel + "void start() { k<<<1, 1>>>(nullptr); }\n");
  ASSERT_THAT(launch(compile_for({80})), ExitsWith(0));

  write("k.cu", "// A comment\n\n" + kernel +
                    "int other() { return 2; }\nvoid start() { k<<<2, 64>>>(nullptr); }\n");
  EXPECT_EQ(expect_as_nvcc(compile_for({80})), Way::staged);
  EXPECT_EQ(runs_of("cicc"), 1);
  EXPECT_EQ(runs_of("ptxas"), 1);
}

TEST_F(FastMode, ABundlesHostEditRunsNeitherCiccNorPtxas) {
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
  EXPECT_EQ(runs_of("cicc"), 1);
  EXPECT_EQ(runs_of("ptxas"), 1);
}

TEST_F(FastMode, MovedLinesCountWhereTheyReachTheCode) {
  for (const auto& [value, flag] : {std::pair{"__builtin_LINE()", "-O2"}, {"1", "-lineinfo"}}) {
    for (const std::string blank_lines : {"", "\n\n"}) {
      write("k.cu", blank_lines + kernel_storing(value));
      EXPECT_EQ(expect_as_nvcc(compile_for({80}) + Arguments{flag}), Way::staged);
    }
  }
  EXPECT_EQ(fast("run on pruned text"), 4);
}

TEST_F(FastMode, WarningsAndErrorsAreNvccs) {
  write("k.cu", "__attribute__((global)) void k() { int unused; }\n");
  EXPECT_EQ(expect_as_nvcc(compile_for({80})), Way::staged);
  write("k.cu", "#ifdef __CUDA_ARCH__\n" + kernel_storing("undeclared") + "\n#endif\n");
  EXPECT_EQ(expect_as_nvcc(compile_for({80})), Way::failed);
  EXPECT_EQ(redone(), 2);
}

TEST_F(FastMode, AWarningInHostCodeFailsTheBuildWhenItIsAnError) {
  write("k.cu", kernel_storing("1") + "void host() { int unused; }\n");
  for (const std::string flag : {"-Werror=all-warnings", "-diag-error=177"})
    EXPECT_EQ(expect_as_nvcc(compile_for({80}) + Arguments{flag}), Way::failed);
}

TEST_F(FastMode, RelocatableCodeIsNotSliced) {
  write("k.cu", kernel_storing("1"));
  EXPECT_EQ(expect_as_nvcc(compile_for({80}) + Arguments{"-rdc=true"}), Way::staged);
  EXPECT_EQ(fast("not pruned: relocatable code"), 1);
}

TEST_F(FastMode, EachTargetHasItsOwnRunThoughTheTextIsTheSame) {
  write("k.cu", kernel_storing("1"));
  EXPECT_EQ(expect_as_nvcc(compile_for({80, 86, 89})), Way::staged);
  EXPECT_EQ(fast("run on pruned text"), 3);
}

}  // namespace
}  // namespace cubinet::test
