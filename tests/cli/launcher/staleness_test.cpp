// Each test changes one thing behind a warm cache, and must get nvcc's new answer.

#include "cli/launcher/staleness.h"

namespace cubinet::test {
namespace {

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

TEST_F(Staleness, SeesHeadersBecomeOneFileAndTwoAgain) {
  write("k.cu", "#include \"a.h\"\n#define B \"b\"\n#include B\n" + kernel_storing("__COUNTER__"));
  for (const Arguments& host :
       {Arguments{}, Arguments{"-ccbin", "clang++-22", "-allow-unsupported-compiler"}}) {
    write("a.h", "#pragma once\n#if __COUNTER__\n#endif\n");
    must_run({"sh", "-c", "rm -f b; cp a.h b; touch -d 2001-01-01 b"});
    warm(host);
    must_run({"ln", "-f", "a.h", "b"});
    expect_new_output();
    must_run({"sed", "-i", "s/if /if  /", "b"});
    expect_new_output();
  }
}

TEST_F(Staleness, SeesHasIncludeChangeHoweverItIsWritten) {
  for (const std::string test :
       {"#if __has_include(<new/x.h>)", "#if __has_include(\\\r\n\"new/x.h\")",
        "#define HAS(h) __has_include(h)\n#define X <new/x.h>\n#if HAS(X)",
        "#define ALIAS __has_include\n#define HAS(...) ALIAS(__VA_ARGS__)\n#if HAS(FROM_FLAG)",
        "%:/* two\nlines */if __has_\\\ninclude /**/ (FROM_FLAG)"}) {
    write("k.cu", test + '\n' + kernel_storing("1") + "#else\n" + kernel_storing("2") + "#endif\n");
    warm({"-Iinc", R"(-DFROM_FLAG=\"new/x.h\")"});
    write("inc/new/x.h", "");
    expect_new_output();
    fs::remove_all(path("inc"));
    EXPECT_EQ(expect_as_nvcc(arguments), Way::direct_hit);
  }
}

TEST_F(Staleness, SeesHasIncludeChangeWhenItsHeaderCannotBeNamed) {
  arguments = {"-ptx", no_runtime, "k.cu", "-Iinc", "-DDIR=new"};
  for (const std::string test :
       {"#define HAS(d) __has_include(<d/x.h>)\n#if HAS(new)",
        "#define HAS(h) __has_include(h)\n#if HAS(<DIR/x.h>)",
        "#define TEXT(a) #a\n#define HAS(d) __has_include(TEXT(d/x.h))\n#if HAS(DIR)",
        "#define CAT(a, b) a##b\n#define X \"new/x.h\"\n#if CAT(__has_i, nclude)(X)"}) {
    fs::remove_all(path("inc"));
    write("k.cu", test + '\n' + kernel_storing("1") + "#else\n" + kernel_storing("2") + "#endif\n");
    expect_new_output();
    write("inc/new/x.h", "");
    expect_new_output();
  }
}

TEST_F(Staleness, NeverAnswersDirectlyForTheClock) {
  for (const std::string clock : {"__TIME__", "__DATE__", "__TIMESTAMP__", "NOW", "CAT(TIME)",
                                  "CAT(DATE)", "CAT(TIMESTAMP)"}) {
    write("k.cu", "#define CAT(a) __##a##__\n" + kernel_storing(clock + "[*p]"));
    const Arguments flags{"-ptx", no_runtime, "k.cu", clock == "NOW" ? "-DNOW=__TIME__" : "-DNOW"};
    ASSERT_THAT(launch(flags), ExitsWith(0));
    ASSERT_THAT(launch(flags), ExitsWith(0));
  }
  EXPECT_EQ(count("staged compiles"), 14);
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

TEST_F(Staleness, SeesAVariableThatTheProfileReads) {
  write("lib/value.h", "");
  use_private_toolkit();
  const std::string profile = read("toolkit/bin/nvcc.profile");
  fs::remove(path("toolkit/bin/nvcc.profile"));
  write("toolkit/bin/nvcc.profile", profile + "\nINCLUDES += -DVALUE=$(SITE) $(_SPACE_)\n");
  environment["SITE"] = "1";
  warm({});
  environment["SITE"] = "2";
  expect_new_output();
}

TEST_F(Staleness, SeesASpecsFileAppearAndChange) {
  write("lib/value.h", "#ifndef VALUE\n#define VALUE 0\n#endif\n");
  environment["LIBRARY_PATH"] = path("libraries");
  warm({});
  for (const char* flag : {"-DVALUE=1", "-DVALUE=2"}) {
    write_specs("libraries/specs", flag);
    expect_new_output();
  }
}

TEST_F(Staleness, SeesARetargetedSysroot) {
  define("one/usr/include/lib/value.h", 1);
  define("two/usr/include/lib/value.h", 2);
  link("sysroot", "one");
  warm({"-Xcompiler=--sysroot=sysroot"});
  link("sysroot", "two");
  expect_new_output();
}

TEST_F(Staleness, SeesAHostCompilerInTheWorkingFolderThroughAnEmptyEntryOfPath) {
  write("lib/value.h", "#ifndef VALUE\n#define VALUE 1\n#endif\n");
  environment["PATH"] = ':' + environment_variable("PATH").value();
  warm({});
  write_script("gcc",
               "exec " + shell_quote(find_program("gcc").value().native()) + " -DVALUE=2 \"$@\"");
  expect_new_output();
}

TEST_F(Staleness, SeesClangChooseAnotherGcc) {
  const std::string machine(trim(must_run({"gcc", "-dumpmachine"})));
  const auto install_gcc = [&](int version) {
    write(fs::path("gcc/lib/gcc") / machine / std::to_string(version) / "crtbegin.o", "");
    define(fs::path("gcc/include/c++") / std::to_string(version) / "lib/value.h", version);
  };
  install_gcc(12);
  warm({"-ccbin", "clang++-22", "-allow-unsupported-compiler",
        "-Xcompiler=--gcc-toolchain=" + path("gcc").string()});
  install_gcc(13);
  expect_new_output();
}

TEST_F(Staleness, SeesAChangeToALibraryOfTheHostCompiler) {
  define("lib/value.h", 1);
  const std::string cc1plus(trim(must_run({"gcc", "-print-prog-name=cc1plus"})));
  const std::string listing = must_run({"ldd", cc1plus});
  const fs::path library = split(text_after(listing, " => "), " ").at(0);
  const fs::path copy = write("libraries" / library.filename(), read_file(library));
  environment["LD_LIBRARY_PATH"] = path("libraries");
  warm({});
  write(copy, read(copy) + "more");
  EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
}

// Only the host's compile takes it, and not the preprocessor.
TEST_F(Staleness, SeesAPrecompiledHeaderAppear) {
  write("k.cu", "");
  write("forced.h", "#pragma once\n");
  write("other.h", "int from_the_precompiled_header = 1;\n");
  arguments = {"-c", "k.cu", "-Xcompiler=-include,forced.h"};
  ASSERT_THAT(launch(arguments + Arguments{"-MD"}), ExitsWith(0));
  must_run({"g++", "-x", "c++-header", "other.h", "-o", "forced.h.gch"});
  EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
  EXPECT_THAT(read("out"), testing::HasSubstr("from_the_precompiled_header"));
}

TEST_F(Staleness, SeesTheFileThatALineDirectiveNames) {
  write("k.cu", "#line 2 \"grammar.y\"\n" + kernel_storing("1"));
  warm({"-lineinfo"});
  write("grammar.y", "");
  expect_new_output();

  write("k.cu",
        "#line 1 \"grammar.y\"\n#warning look\n"
        "__attribute__((global)) void k() { int unused; }\n");
  for (const char* text : {"one\ntwo\n", "three\nfour\n"}) {
    write("grammar.y", text);
    expect_miss_then_hit({"-ptx", no_runtime, "k.cu"});
  }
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

TEST_F(Staleness, ForgetsACompileWhoseProfileWasEditedMeanwhile) {
  write("inc/lib/value.h", "#ifndef VALUE\n#define VALUE 1\n#endif\n");
  use_private_toolkit();
  write("profile", read("toolkit/bin/nvcc.profile") + "\nINCLUDES += -DVALUE=2 $(_SPACE_)\n");
  expect_race_is_not_cached("mv profile toolkit/bin/nvcc.profile");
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

}  // namespace
}  // namespace cubinet::test
