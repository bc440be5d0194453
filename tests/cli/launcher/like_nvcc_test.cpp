// The launcher's objects, messages, depfiles and exit status are nvcc's.

#include "cli/launcher/compiling.h"

namespace cubinet::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* with_warnings = R"(#include "scale.h"
#warning from the preprocessor
namespace { __device__ int calls; }
__global__ void scale(float* p) { int unused; *p *= FACTOR + ++calls; }
int launch(float* p, unsigned n) { scale<<<1, 1>>>(p); return -1 < sizeof n; }
)";

class LikeNvcc : public Compiling {
 protected:
  LikeNvcc() { write("k.cu", kernel_storing("1")); }

  void expect_plain_nvcc(const Arguments& arguments, const std::string& reason) {
    expects_plain_nvcc = true;
    EXPECT_EQ(expect_as_nvcc(arguments), Way::plain_nvcc);
    EXPECT_THAT(cubinet({"cache", "stats"}).out, ContainsRegex(" 1  " + reason + '\n'));
  }

  const Arguments lean{"-cubin", no_runtime, "-arch=sm_80", "k.cu"};
};

class EachToolkit : public LikeNvcc, public testing::WithParamInterface<const char*> {
 protected:
  EachToolkit() { compiler = nvcc(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(Launcher, EachToolkit,
                         testing::Values("12.0", "12.4", "12.9", "13.0", "13.2", "13.5"));

TEST_P(EachToolkit, GivesNvccsObjectWarningsAndDepfileOnAMissAndOnAHit) {
  write("a.cu", with_warnings);
  write("my headers/scale.h", "#define FACTOR __CUDA_ARCH_LIST__\n");
  expect_miss_then_hit({"-c", "a.cu", "-Imy headers", "-Xcompiler=-Wall", "-MP", "-gencode",
                        "arch=compute_80,code=sm_80", "-gencode",
                        "arch=compute_90,code=compute_90"});
}

TEST_P(EachToolkit, GivesNvccsPtxCubinAndFatbin) {
  for (const char* phase : {"-ptx", "-cubin", "-fatbin"})
    expect_miss_then_hit({phase, no_runtime, "-arch=sm_80", "k.cu"});
}

TEST_P(EachToolkit, FailsAsNvccDoes) {
  for (const char* source : {"#error stop\n", "#include \"missing.h\"\n", "not C++\n",
                             "#if __CUDA_ARCH__ == 900\nonly here\n#endif\n"}) {
    write("k.cu", source);
    EXPECT_EQ(expect_as_nvcc({"-fatbin", no_runtime, "k.cu", "-gencode=arch=compute_80,code=sm_80",
                              "-gencode=arch=compute_90,code=sm_90"}),
              Way::failed);
  }
}

class NewestToolkit : public LikeNvcc {
 protected:
  NewestToolkit() { compiler = nvcc(newest_toolkit); }

  const Arguments two_targets{"-gencode=arch=compute_80,code=sm_80",
                              "-gencode=arch=compute_100,code=[sm_100,compute_100]"};
};

TEST_F(NewestToolkit, CachesConcatenatedFatbinsAndTheOtherNewOptions) {
  expect_miss_then_hit(Arguments{"-fatbin", no_runtime, "k.cu", "--concat", "-compress-mode=size",
                                 "--Wconversion", "--fmax-errors", "3", "--utf-8", "--jobserver",
                                 "--frandom-seed=objects/k.o"} +
                       two_targets);
}

TEST_F(NewestToolkit, CachesTileCodeInEveryModeAndSeesItsEdits) {
  const Arguments arguments{"-c", "k.cu", "-std=c++20", "--enable-tile", "-arch=sm_100"};
  expect_miss_then_hit(arguments);
  write("k.cu", "__tile_global__ void tiled(int* p) {}\n" + kernel_storing("1"));
  environment["CUBINET_MODE"] = "fast";
  expect_miss_then_hit(arguments);
  EXPECT_THAT(read("out"), HasSubstr("tiled"));
  EXPECT_EQ(count("stage run: tileiras"), 2);
}

TEST_F(NewestToolkit, DoesNotShareTileCodeWithAnotherFolder) {
  for (const char* checkout : {"one", "two"}) {
    folder = checkout;
    write(folder / "k.cu", "__attribute__((tile_global)) void tiled(int* p) {}\n");
    expect_miss_then_hit(
        {"-tilefatbin", no_runtime, "k.cu", "-std=c++20", "--enable-tile", "-arch=sm_100"});
  }
}

TEST_F(LikeNvcc, CachesPtxThatPtxasChecks) {
  const Arguments arguments{"-ptx", no_runtime, "-arch=sm_90", "k.cu"};
  expect_miss_then_hit(arguments);
  write("k.cu", "__attribute__((global)) void k() { asm(\"no_such_instruction;\"); }\n");
  expect_plain_nvcc(arguments, "ptxas has remarks on the output of -ptx");
}

TEST_F(LikeNvcc, CachesWhateverFilesAreNamedLikeItsArguments) {
  for (const char* name : {"0", "1", "3", "-m64", "sm_80", "compute_80", "cg", "true"})
    write(name, "");
  expect_miss_then_hit(lean + Arguments{"-Xptxas=--opt-level,3,-dlcm=cg",
                                        "-Xptxas=--allow-expensive-optimizations=true",
                                        "-Xcompiler=-fno-lifetime-dse,-flifetime-dse=1"});
}

TEST_F(LikeNvcc, KeepsTheOldObjectWhenTheHostCompilerFails) {
  write("k.cu", "int compare(unsigned n) { return -1 < sizeof n; }\n");
  write("k.o", "old");
  const Outcome outcome = launch({"-c", "k.cu", "-Xcompiler=-Wall,-Werror"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, HasSubstr("-Werror=sign-compare"));
  EXPECT_EQ(read("k.o"), "old");
}

TEST_F(LikeNvcc, NamesOutputsAndDependenciesAsNvccDoes) {
  write("k.cu",
        "#include <stddef.h>\n#include \"a $b#.h\"\n#line 1 \"made.y\"\n" + kernel_storing("1"));
  write("a $b#.h", "");
  for (const Arguments& options : {Arguments{"-cubin", "-MD"},
                                   {"-ptx", "-MMD", "-MP"},
                                   {"-fatbin", "-MD"},
                                   {"-ptx", "-MD", "-MT", "a b"}}) {
    const Arguments arguments = options + Arguments{no_runtime, "k.cu"};
    const std::string output = "k." + options[0].substr(1);
    must_run(Arguments{compiler} + arguments);
    const std::string bytes = read(output);
    const std::string depfile = read("k.d");
    fs::remove(path(output));
    fs::remove(path("k.d"));
    EXPECT_THAT(launch(arguments), ExitsWith(0));
    EXPECT_TRUE(read(output) == bytes);
    EXPECT_EQ(read("k.d"), depfile);
  }
}

TEST_F(LikeNvcc, MakesNoFolderForAnOutput) {
  expects_plain_nvcc = true;
  ASSERT_THAT(launch(lean), ExitsWith(0));
  const Arguments arguments = lean + Arguments{"-o", "missing/k.cubin"};
  const Outcome outcome = launch(arguments);
  const Outcome expected = run(Arguments{compiler} + arguments);
  EXPECT_THAT(outcome, ExitsWith(expected.status));
  EXPECT_EQ(outcome.err, expected.err);
  EXPECT_FALSE(fs::exists(path("missing")));
}

TEST_F(LikeNvcc, FollowsResponseFilesAndTheirEdits) {
  write("k.cu", kernel_storing("VALUE"));
  write("outer.rsp", "-cubin \"k.cu\"\n--options-file inner.rsp\n");
  for (const char* value : {"-DVALUE=1", "-DVALUE=2"}) {
    write("inner.rsp", value);
    expect_miss_then_hit({no_runtime, "-optf", "outer.rsp"});
  }
}

TEST_F(LikeNvcc, FollowsTheNvccVariables) {
  write("k.cu", kernel_storing("VALUE"));
  environment["NVCC_PREPEND_FLAGS"] = "-DVALUE=1";
  expect_miss_then_hit(lean);
  environment["NVCC_PREPEND_FLAGS"] = "-DVALUE=2";
  expect_miss_then_hit(lean);
  environment["NVCC_PREPEND_FLAGS"] = "";
  environment["NVCC_CCBIN"] = write_script("host/g++", "exec g++ -DVALUE=3 \"$@\"");
  expect_miss_then_hit(lean);
}

TEST_F(LikeNvcc, TakesAnyThreadCountForTheSameCommand) {
  EXPECT_EQ(expect_as_nvcc(lean), Way::staged);
  for (const Arguments& threads : {Arguments{"-t0"}, {"-t", "2"}, {"--threads=4"}})
    EXPECT_EQ(expect_as_nvcc(lean + threads), Way::direct_hit);
}

// ptxas writes each source's time and size into the line table.
TEST_F(LikeNvcc, GivesNvccsDebugInformationEvenAfterATouch) {
  for (const char* flag : {"-lineinfo", "-G"}) {
    const Arguments arguments{"-fatbin", no_runtime, "-arch=sm_80", "k.cu", flag};
    expect_miss_then_hit(arguments);
    fs::last_write_time(path("k.cu"), fs::last_write_time(path("k.cu")) - std::chrono::hours(1));
    expect_miss_then_hit(arguments);
  }
}

TEST_F(LikeNvcc, WorksWithClangAsTheHostCompiler) {
  write("k.cu", "#include \"value.h\"\n" + kernel_storing("VALUE"));
  write("late/value.h", "#define VALUE 1\n");
  const Arguments clang =
      lean + Arguments{"-ccbin", "clang++-22", "-allow-unsupported-compiler", "-Iearly", "-Ilate"};
  expect_miss_then_hit(clang);
  write("early/value.h", "#define VALUE 2\n");
  expect_miss_then_hit(clang);
}

class SeparateCompilation : public LikeNvcc, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Launcher, SeparateCompilation, testing::Values("-rdc=true", "-dlto"));

TEST_P(SeparateCompilation, LinksAProgramFromCachedObjects) {
  expects_plain_nvcc = true;
  write("main.cu",
        "__device__ int twice(int);\nint status();\n"
        "__global__ void k(int* p) { *p = twice(*p); }\nint main() { return status(); }\n");
  write("twice.cu", "__device__ int twice(int x) { return 2 * x; }\nint status() { return 7; }\n");
  compiler = nvcc("12.9");
  const Arguments flags{"-arch=sm_80", GetParam()};
  for (const char* source : {"main.cu", "twice.cu", "main.cu", "twice.cu"})
    ASSERT_THAT(launch(flags + Arguments{"-dc", source}), ExitsWith(0));
  EXPECT_EQ(count("direct hits"), 2);
  ASSERT_THAT(launch(flags + Arguments{"main.o", "twice.o", "-o", "program"}), ExitsWith(0));
  EXPECT_THAT(run({path("program")}), ExitsWith(7));
  EXPECT_THAT(must_run({oracle("cuobjdump"), "-sass", "program"}), HasSubstr("Function : _Z1kPi"));
}

TEST_F(LikeNvcc, RunsPlainNvccForWhatItDoesNotKnowAndCountsWhy) {
  expect_plain_nvcc(lean + Arguments{"--source-in-ptx", "-lineinfo"}, "option --source-in-ptx");
  expect_plain_nvcc(lean + Arguments{"--made-up=3"}, "option --made-up");
  expect_plain_nvcc(lean + Arguments{"-Xcompiler=-B."}, "host compiler option -B.");
  expect_plain_nvcc(lean + Arguments{"-DA=$HOME"}, "shell syntax in an argument");
  expect_plain_nvcc({"-cubin", "-arch=sm_1", "k.cu"}, "nvcc refuses the command");
  write("ptxas.rsp", "-O1");
  expect_plain_nvcc(lean + Arguments{"-Xptxas=-optf=ptxas.rsp"}, "a file named to ptxas");
  write("k.cu", "asm(\".incbin \\\"data\\\"\");\n" + kernel_storing("1"));
  expect_plain_nvcc(lean, "assembly that reads a file");
  EXPECT_THAT(cubinet({"cache", "stats", "--json"}).out, HasSubstr("\"option --made-up\": 1"));
  EXPECT_THAT(cubinet({"cache", "zero"}), ExitsWith(0));
  EXPECT_THAT(cubinet({"cache", "stats"}).out, Not(HasSubstr("--made-up")));
}

TEST_F(LikeNvcc, RunsPlainNvccForAPipelineWithANewStage) {
  use_private_toolkit();
  const std::string profile = read("toolkit/bin/nvcc.profile");
  fs::remove(path("toolkit/bin/nvcc.profile"));
  write("toolkit/bin/nvcc.profile", profile + "\nnew_step = 1\n");
  expect_plain_nvcc(lean, "unknown pipeline: new_step=1");
}

TEST_F(LikeNvcc, LeavesAPipeToNvcc) {
  expects_plain_nvcc = true;
  write("k.cu", kernel_storing("VALUE"));
  prefix = {"sh", "-c", "echo -DVALUE=4321 | \"$@\"", "sh"};
  ASSERT_THAT(launch({"-ptx", no_runtime, "k.cu", "-optf", "/dev/stdin"}), ExitsWith(0));
  EXPECT_THAT(read("k.ptx"), HasSubstr("4321"));
  EXPECT_EQ(count("plain nvcc: input from a stream"), 1);
}

TEST_F(LikeNvcc, NamesTheToolkitsHeadersByThePathThatNvccWasGiven) {
  write("k.cu", "#include <cuda_fp16.h>\n");
  compiler = fs::relative(nvcc(), path(""));
  expect_miss_then_hit({"-ptx", "k.cu"});
}

TEST_F(LikeNvcc, BecomesAnyOtherProgram) {
  expects_plain_nvcc = true;
  compiler = "sh";
  EXPECT_THAT(launch({"-c", "exit 9"}), ExitsWith(9));
  compiler = "no-such-compiler";
  EXPECT_THAT(launch({}).err, HasSubstr("cannot run `no-such-compiler`"));
}

TEST_F(LikeNvcc, NamesABadSetting) {
  for (const char* name :
       {"CUBINET_MODE", "CUBINET_JOBS", "CUBINET_CACHE_SIZE", "CUBINET_BASE_DIR"}) {
    environment[name] = "many";
    const Outcome outcome = launch(lean);
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr(name + std::string(" is `many`")));
    environment.erase(name);
  }
}

TEST_F(LikeNvcc, AddsEachCompileToOneTrace) {
  environment["CUBINET_TRACE"] = path("trace.json");
  write("other.cu", kernel_storing("2"));
  ASSERT_THAT(launch(lean), ExitsWith(0));
  ASSERT_THAT(launch({"-cubin", no_runtime, "-arch=sm_90", "other.cu"}), ExitsWith(0));
  const std::string summary = cubinet({"trace", "trace.json"}).out;
  for (const char* name : {"k.cu", "other.cu", "sm_80", "sm_90", "cicc", "ptxas"})
    EXPECT_THAT(summary, HasSubstr(name));

  environment["CUBINET_TRACE"] = write("notes.txt", "mine\n");
  const Outcome outcome = launch(lean + Arguments{"-DNEW"});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("is not a trace"));
  EXPECT_EQ(read("notes.txt"), "mine\n");
  EXPECT_THAT(cubinet({"trace", "notes.txt"}), ExitsWith(2));
}

TEST_F(LikeNvcc, ServesACMakeProject) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(app CUDA)\n"
        "add_executable(app main.cu)\ntarget_include_directories(app PRIVATE inc)\n");
  write("main.cu",
        "#include \"status.h\"\n__global__ void k() {}\nint main() { return STATUS; }\n");
  write("inc/status.h", "#define STATUS 3\n");
  must_run({"cmake", "-B", "build", "-GNinja", "-DCMAKE_CUDA_ARCHITECTURES=80-real",
            "-DCMAKE_CUDA_COMPILER_LAUNCHER=" + built_path("bin/cubinet-launch").string()});
  must_run({"cmake", "--build", "build"});
  must_run({"cmake", "--build", "build", "--clean-first"});
  EXPECT_EQ(count("direct hits"), 1);
  EXPECT_THAT(run({path("build/app")}), ExitsWith(3));
  EXPECT_THAT(must_run({"cmake", "--build", "build"}), HasSubstr("no work to do"));
  write("inc/status.h", "#define STATUS 4\n");
  must_run({"cmake", "--build", "build"});
  EXPECT_THAT(run({path("build/app")}), ExitsWith(4));
}

TEST_F(LikeNvcc, ServesAMakefile) {
  write("k.cu", "#include \"value.h\"\n" + kernel_storing("VALUE"));
  write("Makefile", "k.ptx: k.cu\n\t$(NVCC) -ptx -MMD -MP $< -o $@ " + std::string(no_runtime) +
                        "\n-include k.d\n");
  const Arguments make{
      "make", "-j2", "NVCC=" + shell_quote(Arguments{built_path("bin/cubinet-launch"), compiler})};
  for (const std::string value : {"1234", "5678", "1234"}) {
    write("value.h", "#define VALUE " + value + '\n');
    must_run(make);
    EXPECT_THAT(read("k.ptx"), HasSubstr(value));
    EXPECT_THAT(must_run(make), HasSubstr("is up to date"));
    fs::last_write_time(path("k.ptx"), fs::last_write_time(path("value.h")));
  }
  EXPECT_EQ(count("direct hits"), 1);
}

}  // namespace
}  // namespace cubinet::test
