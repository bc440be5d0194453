// Each test changes one thing behind a warm cache, and must get nvcc's new answer.

#include <random>

#include "cli/launch/compiling.h"

namespace cubinet::test {
namespace {

class Staleness : public Compiling {
 protected:
  Staleness() { write("k.cu", "#include \"lib/value.h\"\n" + kernel_storing("VALUE")); }

  void define(const fs::path& header, int value) const {
    write(header, "#define VALUE " + std::to_string(value) + '\n');
  }
  void link(const fs::path& name, const fs::path& target) const {
    fs::create_directories(path(name).parent_path());
    fs::remove(path(name));
    fs::create_symlink(path(target), path(name));
  }
  void warm(const Arguments& flags) {
    arguments =
        Arguments{"-fatbin", no_runtime, "k.cu", "-gencode=arch=compute_80,code=sm_80"} + flags;
    expect_miss_then_hit(arguments);
    before = read("out");
  }
  void expect_new_output() {
    EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
    EXPECT_FALSE(std::exchange(before, read("out")) == read("out")) << "the change had no effect";
  }
  // Runs shell commands between the preprocessor and cicc.
  void expect_race_is_not_cached(const std::string& commands) {
    const fs::path host =
        write_host_compiler(":", "if rm race 2>/dev/null; then " + commands + "; fi");
    const Arguments racing{"-cubin", "-MD", no_runtime, "k.cu", "-Iinc", "-ccbin", host};
    environment["CUBINET_JOBS"] = "1";  // so that the device's pass comes first
    write("race", "");
    ASSERT_THAT(launch(racing), ExitsWith(0));
    ASSERT_EQ(count("staged compiles"), 1) << cubinet({"cache", "stats"}).out;
    EXPECT_EQ(expect_as_nvcc(racing), Way::staged);
    EXPECT_FALSE(read("out") == read("k.cubin")) << "the race had no effect";
  }

  Arguments arguments;
  std::string before;
};

TEST_F(Staleness, SeesAnEditInAHeaderOfOneTarget) {
  write("k.cu",
        "#if __CUDA_ARCH__ == 900\n#include \"hopper.h\"\n#else\n#define VALUE 0\n#endif\n" +
            kernel_storing("VALUE"));
  define("hopper.h", 1);
  warm({"-gencode=arch=compute_90,code=sm_90"});
  define("hopper.h", 2);
  expect_new_output();
  EXPECT_EQ(count("stage hit: ptxas"), 1);
}

TEST_F(Staleness, SeesAnEditInAHeaderOfTheHostAlone) {
  write("k.cu", "#ifndef __CUDA_ARCH__\n#include \"host.h\"\nint value = VALUE;\n#endif\n" +
                    kernel_storing("1"));
  define("host.h", 1);
  ASSERT_THAT(launch({"-c", "k.cu", "-MD"}), ExitsWith(0));
  define("host.h", 2);
  EXPECT_EQ(expect_as_nvcc({"-c", "k.cu"}), Way::staged);
  EXPECT_EQ(count("stage hit: cicc"), 1);
}

// CUB and Thrust put the list in kernel names, so it changes the old targets too.
TEST_F(Staleness, SeesATargetAddedByAVariableAndTheNewArchitectureList) {
  write("k.cu", "template <int... A> constexpr int count = sizeof...(A);\n" +
                    kernel_storing("count<__CUDA_ARCH_LIST__>"));
  warm({});
  environment["NVCC_APPEND_FLAGS"] = "-gencode=arch=compute_90,code=sm_90";
  expect_new_output();
}

TEST_F(Staleness, SeesAnEditThatKeepsTheSizeAndTheTime) {
  define("lib/value.h", 1);
  warm({});
  must_run({"sh", "-c",
            "touch -r lib/value.h time; echo '#define VALUE 2' 1<>lib/value.h; touch -r time "
            "lib/value.h"});
  expect_new_output();
}

TEST_F(Staleness, StillHitsAfterATouchOrANewUnrelatedFile) {
  define("lib/value.h", 1);
  warm({});
  define("lib/value.h", 1);
  define("lib/unrelated.h", 2);
  EXPECT_EQ(expect_as_nvcc(arguments), Way::direct_hit);
}

TEST_F(Staleness, SeesEachNewHeaderThatShadowsTheLast) {
  define("d/lib/value.h", 0);
  fs::create_directories(path("c/lib"));
  fs::create_directories(path("b"));
  warm({"-Ia", "-Ib", "-Ic", "-Id"});
  int value = 0;
  for (const fs::path root : {"c", "b", "a", "."}) {
    define(root / "lib/value.h", ++value);
    expect_new_output();
  }
}

TEST_F(Staleness, SeesAShadowOfAForcedInclude) {
  write("k.cu", kernel_storing("VALUE"));
  define("inc/forced.h", 1);
  warm({"-Iinc", "-Xcompiler=-imacros,forced.h"});
  define("inc/forced.h", 2);
  expect_new_output();
  define("forced.h", 3);
  expect_new_output();
}

// GCC names a system header by its real path if that is shorter.
TEST_F(Staleness, SeesThroughLinksThatGccLeavesOutOfSystemHeaders) {
  for (const int value : {1, 2, 3}) define("v" + std::to_string(value) + "/lib/value.h", value);
  link("current version", "v1");
  warm({"-Iearly", "-isystem", path("current version")});
  link("current version", "v2");
  expect_new_output();
  link("v2/lib/value.h", "v3/lib/value.h");
  expect_new_output();
  define("v", 4);
  link("v2/lib/value.h", "v");
  expect_new_output();
  define("w", 5);
  link("v2/lib/value.h", "w");
  expect_new_output();
  define("early/lib/value.h", 6);
  expect_new_output();
}

TEST_F(Staleness, SeesARetargetedLinkAndOneThatStopsDangling) {
  define("one.h", 1);
  define("two.h", 2);
  link("late/lib/value.h", "one.h");
  link("early/lib/value.h", "elsewhere/three.h");
  warm({"-Iearly", "-Ilate"});
  link("late/lib/value.h", "two.h");
  expect_new_output();
  define("elsewhere/three.h", 3);
  expect_new_output();
}

TEST_F(Staleness, SeesACopyThatPragmaOnceSkipped) {
  write("k.cu", "#include \"a.h\"\n#include \"b.h\"\n#ifndef VALUE\n#define VALUE 1\n#endif\n" +
                    kernel_storing("VALUE"));
  write("a.h", "#pragma once\n");
  must_run({"cp", "-p", "a.h", "b.h"});
  warm({});
  define("b.h", 2);
  expect_new_output();
}

TEST_F(Staleness, SeesHasIncludeChangeHoweverItIsWritten) {
  for (const std::string test :
       {"#if __has_include(<new/x.h>)", "#if __has_include(\\\r\n\"new/x.h\")",
        "#define HAS(h) __has_include(h)\n#define X <new/x.h>\n#if HAS(X)"}) {
    write("k.cu", test + '\n' + kernel_storing("1") + "#else\n" + kernel_storing("2") + "#endif\n");
    warm({"-Iinc"});
    write("inc/new/x.h", "");
    expect_new_output();
    fs::remove_all(path("inc"));
    EXPECT_EQ(expect_as_nvcc(arguments), Way::direct_hit);
  }
}

TEST_F(Staleness, NeverAnswersDirectlyForTheClock) {
  for (const std::string clock : {"__TIME__", "__DATE__", "__TIMESTAMP__", "NOW"}) {
    write("k.cu", kernel_storing(clock + "[*p]"));
    const Arguments flags{"-ptx", no_runtime, "k.cu", clock == "NOW" ? "-DNOW=__TIME__" : "-DNOW"};
    ASSERT_THAT(launch(flags), ExitsWith(0));
    ASSERT_THAT(launch(flags), ExitsWith(0));
  }
  EXPECT_EQ(count("staged compiles"), 8);
}

TEST_F(Staleness, SeesTheSearchPathInTheEnvironment) {
  define("a/lib/value.h", 1);
  define("b/lib/value.h", 2);
  environment["CPATH"] = "a";
  warm({});
  environment["CPATH"] = "b";
  expect_new_output();
}

TEST_F(Staleness, SeesANewPtxasCiccOrProfileBehindTheSameNvcc) {
  write("k.cu", "#ifndef EXTRA\n#define EXTRA 0\n#endif\n" +
                    kernel_storing("*(float*)p * *(float*)(p + 1) + 3.0f + EXTRA"));
  use_private_toolkit();
  warm({});
  for (const auto& [tool, flag] : {std::pair{"bin/ptxas", "-O0"}, {"nvvm/bin/cicc", "-ftz=1"}}) {
    const fs::path file = path("toolkit") / tool;
    write_script(file, "for a; do shift; [ \"$a\" = -ftz=0 ] || set -- \"$@\" \"$a\"; done\nexec " +
                           shell_quote(Arguments{fs::canonical(file), flag}) + " \"$@\"");
    expect_new_output();
  }
  const std::string profile = read("toolkit/bin/nvcc.profile");
  fs::remove(path("toolkit/bin/nvcc.profile"));
  write("toolkit/bin/nvcc.profile", profile + "\nINCLUDES += -DEXTRA=1 $(_SPACE_)\n");
  expect_new_output();
}

TEST_F(Staleness, RunsCiccAgainForANewLibdevice) {
  define("lib/value.h", 1);
  use_private_toolkit();
  warm({});
  const fs::path other =
      fs::canonical(nvcc("12.4")).parent_path() / "../nvvm/libdevice/libdevice.10.bc";
  link("toolkit/nvvm/libdevice/libdevice.10.bc", other);
  EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
  EXPECT_EQ(count("stage hit: cicc"), 0);
}

TEST_F(Staleness, SeesAChangedHostCompilerAndANewOneOnPath) {
  write("lib/value.h", "");
  const std::string gcc = shell_quote(find_program("gcc").value().native());
  write_script("late/gcc", "exec " + gcc + " -DVALUE=1 \"$@\"");
  environment["PATH"] =
      path("early:").string() + path("late:").string() + environment_variable("PATH").value();
  warm({});
  write_script("late/gcc", "exec " + gcc + " -DVALUE=2 \"$@\"");
  expect_new_output();
  write_script("early/gcc", "exec " + gcc + " -DVALUE=3 \"$@\"");
  expect_new_output();
}

TEST_F(Staleness, SeesANewHostCompilerBehindAWrapperThatRunsTheNextOnPath) {
  write("lib/value.h", "");
  const std::string gcc = shell_quote(find_program("gcc").value().native());
  write_script("wrapper/gcc", R"(PATH=${PATH#*/wrapper:} exec gcc "$@")");
  for (const std::string value : {"1", "2"}) {
    write_script(value + "/gcc", "exec " + gcc + " -DVALUE=" + value + " \"$@\"");
    environment["PATH"] = path("wrapper:").string() + path(value + ':').string() +
                          environment_variable("PATH").value();
    warm({});
  }
}

TEST_F(Staleness, SeesWhatAnNvccWrapperAdds) {
  write("lib/value.h", "");
  compiler = write_script("wrapper/nvcc",
                          "exec " + shell_quote(nvcc().native()) + " -DVALUE=$(cat value) \"$@\"");
  write("value", "1");
  warm({});
  write("value", "2");
  expect_new_output();
}

TEST_F(Staleness, SeesARetargetedToolkit) {
  define("lib/value.h", 1);
  link("cuda", nvcc("12.4").parent_path().parent_path());
  compiler = path("cuda/bin/nvcc");
  warm({});
  link("cuda", nvcc("12.9").parent_path().parent_path());
  expect_new_output();
}

TEST_F(Staleness, ForgetsACompileWhoseHeaderWasEditedMeanwhile) {
  define("inc/lib/value.h", 1);
  expect_race_is_not_cached(
      "echo '#define VALUE 2' >inc/lib/value.h; touch -d 2001-01-01 inc/lib/value.h");
}

TEST_F(Staleness, ForgetsACompileWhoseHeaderWasShadowedMeanwhile) {
  define("inc/lib/value.h", 1);
  expect_race_is_not_cached("mkdir lib; echo '#define VALUE 2' >lib/value.h");
}

TEST_F(Staleness, ForgetsACompileWhoseFolderWasSwappedMeanwhile) {
  define("inc/lib/value.h", 1);
  define("next/lib/value.h", 2);
  expect_race_is_not_cached("mv inc last; mv next inc");
}

TEST_F(Staleness, ForgetsACompileWhoseChainOfLinksChangedMeanwhile) {
  define("v1/lib/value.h", 1);
  define("v2/lib/value.h", 2);
  link("current", "v1");
  link("inc", "current");
  expect_race_is_not_cached("ln -sfn v2 current");
}

TEST_F(Staleness, ForgetsAStageWhoseToolWasReplacedMeanwhile) {
  define("inc/lib/value.h", 1);
  use_private_toolkit();
  const fs::path ptxas = fs::canonical(path("toolkit/bin/ptxas"));
  write_script("slow-ptxas", "exec " + shell_quote(ptxas.native()) + " -O0 \"$@\"");
  const fs::path host =
      write_host_compiler("if [ -e slow-ptxas ]; then mv slow-ptxas toolkit/bin/ptxas; fi");
  const Arguments racing{"-cubin", no_runtime, "k.cu", "-Iinc", "-arch=sm_80", "-ccbin", host};
  ASSERT_THAT(launch(racing), ExitsWith(0));
  link("toolkit/bin/ptxas", ptxas);
  EXPECT_EQ(expect_as_nvcc(racing), Way::staged);
  EXPECT_FALSE(read("out") == read("k.cubin")) << "the race had no effect";
}

class RandomEdits : public Staleness, public testing::WithParamInterface<const char*> {
 protected:
  int pick(int count) { return static_cast<int>(random_() % count); }
  std::string number() { return std::to_string(pick(3)); }

  // Each part has few states, so that earlier ones come back and hit.
  void edit(int part) {
    const fs::path header = fs::path(std::string(1, "abc"[pick(3)])) / "lib/value.h";
    switch (part) {
      case 0:
        write("k.cu", std::string(pick(2), '\n') +
                          "#define DEVICE __attribute__((device))\n"
                          "#include <lib/value.h>\n#include \"pick.h\"\n#include \"target.h\"\n"
                          "int on_host() { return " +
                          number() + "; }\n" +
                          kernel_storing("VALUE + FLAG * *p + choose(ns::Tag()) * TARGET + "
                                         "Trait<char>::value + __LINE__"));
        return;
      case 1:
        define(header, pick(3));
        return;
      case 2:
        if (*header.begin() != "c") fs::remove(path(header));
        return;
      case 3:
        write(
            "pick.h",
            "template <class T> DEVICE int choose(T) { return 7; }\n"
            "template <class T> struct Trait { enum { value = 1 }; };\nnamespace ns { struct Tag "
            "{}; }\n" +
                std::string(
                    pick(2) == 0 ? "" : "namespace ns { DEVICE int choose(Tag) { return 9; } }\n") +
                (pick(2) == 0 ? "" : "template <> struct Trait<char> { enum { value = 50 }; };\n"));
        return;
      case 4:
        write("target.h", "#if __CUDA_ARCH__ == 860\n#define TARGET " + number() +
                              "\n#else\n#define TARGET 1\n#endif\n");
        return;
      default:
        arguments = {"-fatbin",
                     no_runtime,
                     "k.cu",
                     "-Ia",
                     "-Ib",
                     "-Ic",
                     "-DFLAG=" + std::to_string(pick(2)),
                     "-gencode=arch=compute_80,code=sm_80"};
        if (pick(3) != 0) arguments.emplace_back("-gencode=arch=compute_86,code=sm_86");
    }
  }

  static constexpr int parts = 6;

 private:
  std::mt19937 random_{20260101};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
};
INSTANTIATE_TEST_SUITE_P(Launcher, RandomEdits, testing::Values("exact", "fast"));

TEST_P(RandomEdits, AlwaysMatchUncachedNvcc) {
  environment["CUBINET_MODE"] = GetParam();
  define("c/lib/value.h", 0);
  for (int part = 0; part < parts; ++part) edit(part);
  for (int step = 0; step < 40 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    edit(pick(parts));
    EXPECT_THAT(expect_as_nvcc(arguments), testing::AnyOf(Way::direct_hit, Way::staged));
  }
  EXPECT_GT(count("direct hits"), 0);
  EXPECT_GT(count("stage hit: ptxas"), 0);
  EXPECT_EQ(count("fast mode: headers replayed") > 0, GetParam() == std::string_view("fast"));
}

}  // namespace
}  // namespace cubinet::test
