// `cubinet run`, around real build tools.

#include <csignal>

#include "harness/workspace.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class RunCommand : public Workspace {
 protected:
  RunCommand() { write("k.cu", "__global__ void k(int* p) { *p = 1; }\nint main() {}\n"); }

  Outcome under_run(const std::string& script, const Environment& environment = {},
                    Arguments options = {"--gpu=A100", "--gpu=H100", "--ptx=none"}) const {
    options.insert(options.begin(), "run");
    append(options, {"--", "sh", "-ec", script});
    return cubinet(options, environment);
  }
  Outcome check(const std::string& file) const {
    return cubinet({"check", file, "--gpu=A100", "--gpu=H100", "--deny=jit"});
  }
};

TEST_F(RunCommand, AMakefileGetsTheFleetAndThenHits) {
  write("Makefile",
        "all: one two.o\n"
        "one: k.cu\n\tnvcc -I$(dir $(shell command -v nvcc))../include $< -o $@\n"
        "two.o: k.cu\n\ttest -f $(CUDA_HOME)/include/cuda_runtime.h\n"
        "\t$(CUDA_HOME)/bin/nvcc -c $< -o $@\n");
  Outcome outcome = under_run("make");
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("cubinet: sm_80 and sm_90, with CUDA"),
                                 HasSubstr("2 CUDA compiles: 0 hits, 2 compiled")));
  EXPECT_THAT(check("one"), ExitsWith(0));
  EXPECT_THAT(check("two.o"), ExitsWith(0));

  outcome = under_run("make -B");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("2 CUDA compiles: 2 hits; "), Not(HasSubstr("; 0.0 s")),
                                 Not(HasSubstr("CB041"))));
  EXPECT_THAT(under_run("make").err, HasSubstr("no CUDA compile came through"));
}

TEST_F(RunCommand, ACMakeProjectIsAdoptedWhicheverNvccItIsGiven) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(p CUDA)\nadd_library(k k.cu)\n");
  EXPECT_THAT(under_run("cmake -B one -G Ninja").err, HasSubstr("only tried the compiler out"));
  EXPECT_THAT(under_run("cmake --build one").err, HasSubstr("1 CUDA compile: 0 hits, 1 compiled"));
  EXPECT_THAT(check("one/libk.a"), ExitsWith(0));
  EXPECT_THAT(under_run("cmake -B two -DCMAKE_CUDA_COMPILER=" + shell_quote(nvcc().native()) +
                        " && cmake --build two")
                  .err,
              HasSubstr("1 CUDA compile: "));
  EXPECT_THAT(check("two/libk.a"), ExitsWith(0));
}

TEST_F(RunCommand, AFindCudaProjectGetsTheFleet) {
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\nfind_package(CUDA REQUIRED)\n"
        "cuda_add_library(k STATIC k.cu)\n");
  EXPECT_THAT(under_run("cmake -B out && cmake --build out").err, HasSubstr("1 CUDA compile: "));
  EXPECT_THAT(check("out/libk.a"), ExitsWith(0));
}

TEST_F(RunCommand, WhateverStandsForNvccGetsTheFleetOnce) {
  const std::string real = shell_quote(nvcc().native());
  const auto script = [&](const std::string& name, const std::string& body) {
    fs::permissions(write(name, "#!/bin/sh\n" + body + '\n'), fs::perms::owner_all);
    return path(name).native();
  };
  const auto expect_fleet = [&](Environment environment) {
    environment.emplace("PATH", nvcc().parent_path().native() + ":/usr/bin");
    fs::remove(path("k.fatbin"));
    EXPECT_THAT(under_run("timeout 60 nvcc -fatbin k.cu", environment), ExitsWith(0));
    EXPECT_THAT(check("k.fatbin"), ExitsWith(0));
  };
  expect_fleet({{"CUDACXX", script("opaque", "true\nexec nvcc \"$@\"")}});
  expect_fleet({{"CUDACXX", nvcc().native() + " -allow-unsupported-compiler"}});
  fs::create_directory(path("links"));
  fs::create_symlink(sccache().replace_filename("ccache"), path("links/nvcc"));
  expect_fleet({{"CUDACXX", path("links/nvcc")}, {"CCACHE_DIR", path("ccache")}});

  const std::string own = script("site/nvcc", "exec " + real + " -arch=sm_86 \"$@\"");
  EXPECT_THAT(under_run("nvcc -ptx k.cu", {{"CUDACXX", own}}), ExitsWith(0));
  EXPECT_THAT(read("k.ptx"), HasSubstr(".target sm_86"));
  EXPECT_THAT(under_run("true", {{"PATH", path("site").native() + ":/usr/bin"}}).err,
              HasSubstr("site/nvcc` from PATH"));
}

TEST_F(RunCommand, AMesonProjectGetsTheFleet) {
  write("meson.build", "project('p', 'cpp', 'cuda')\nstatic_library('k', 'k.cu')\n");
  EXPECT_THAT(under_run("meson setup out && meson compile -C out").err,
              HasSubstr("1 CUDA compile: 0 hits, 1 compiled"));
  EXPECT_THAT(check("out/libk.a.p"), ExitsWith(0));
}

TEST_F(RunCommand, ABuildThatRemembersItsNvccKeepsTheFleetAfterTheRun) {
  const std::string remembered(trim(under_run("command -v nvcc").out));
  ASSERT_THAT(cubinet({"cache", "clear"}), ExitsWith(0));
  must_run({remembered, "-fatbin", "k.cu"});
  EXPECT_THAT(check("k.fatbin"), ExitsWith(0));
}

TEST_F(RunCommand, TheSummaryNamesMissedPoolsFailuresAndWhatWasNotCached) {
  write("bad.cu", "nonsense\n");
  const Outcome outcome = under_run(R"(
    nvcc -cubin -gencode arch=compute_80,code=sm_80 k.cu
    nvcc -fatbin -arch=sm_80 --keep k.cu
    nvcc -cubin k.cu
    nvcc -ptx k.cu
    nvcc --version
    nvcc -c bad.cu || exit 7)");
  EXPECT_THAT(outcome, ExitsWith(7));
  EXPECT_THAT(
      outcome.err,
      AllOf(HasSubstr("5 CUDA compiles: 0 hits, 3 compiled, 1 failed, 1 not cached"),
            HasSubstr("not cached: option --keep: k.cu"), HasSubstr("targets miss pool `H100`"),
            HasSubstr("leave only PTX for pool `H100`"), HasSubstr("1 compile could not take")));
  EXPECT_THAT(read("k.ptx"), HasSubstr(".target sm_80"));
}

TEST_F(RunCommand, NoWayOfMissingTheFleetIsSilent) {
  EXPECT_THAT(under_run("nvcc -fatbin -arch=compute_80 k.cu").err, HasSubstr("leave only PTX"));
  EXPECT_THAT(under_run("nvcc -x cu -fatbin -o k.fatbin - < k.cu").err,
              HasSubstr("not cached: input from a stream"));
  EXPECT_THAT(check("k.fatbin"), ExitsWith(0));
  EXPECT_THAT(under_run("nvcc -ptx -arch=native k.cu").err,
              HasSubstr("kept `-arch=native`, which may miss a pool"));
}

TEST_F(RunCommand, SignalsAndTheExitStatusPassThrough) {
  EXPECT_THAT(under_run("trap 'exit 9' TERM; kill -TERM $PPID; while :; do sleep 0.05; done"),
              ExitsWith(9));
  const Outcome killed = under_run("kill -USR1 $$");
  EXPECT_THAT(killed, ExitsWith(128 + SIGUSR1));
  EXPECT_THAT(killed.err, HasSubstr("CB0411"));
  EXPECT_EQ(must_run({"sh", "-c", "echo typed | \"$0\" run -- cat", built_path("bin/cubinet")}),
            "typed\n");
  EXPECT_THAT(cubinet({"run", "--", "no-such-tool"}).err, HasSubstr("cannot run `no-such-tool`"));
  EXPECT_THAT(cubinet({"run", "--gpu=H100"}).err, HasSubstr("no command was given"));
}

TEST_F(RunCommand, TheListsAreOnesThatPyTorchAndCMakeAccept) {
  const Outcome outcome =
      under_run("echo $TORCH_CUDA_ARCH_LIST $CUDAARCHS", {{"TORCH_CUDA_ARCH_LIST", "7.5"}},
                {"--gpu=sm_120f", "--ptx=none", "--nvcc", nvcc("13.0")});
  EXPECT_EQ(outcome.out, "12.0a;12.1a 120a-real;121a-real\n");
  EXPECT_THAT(outcome.err, HasSubstr("in place of `7.5`"));
  EXPECT_EQ(under_run("echo $TORCH_CUDA_ARCH_LIST", {{"TORCH_CUDA_ARCH_LIST", "7.5"}}, {}).out,
            "7.5\n")
      << "with no fleet";
}

TEST_F(RunCommand, CudaHomeChoosesTheToolkitAndADisagreementIsTold) {
  const Outcome outcome =
      under_run("nvcc --version", {{"CUDACXX", ""},
                                   {"CUDA_HOME", nvcc("12.9").parent_path().parent_path()},
                                   {"PATH", nvcc("13.2").parent_path().native() + ":/usr/bin"}});
  EXPECT_THAT(outcome.out, HasSubstr("release 12.9"));
  EXPECT_THAT(outcome.err, HasSubstr("from CUDA_HOME, and not"));
}

TEST_F(RunCommand, ARunOrABundleInsideARunWorks) {
  const std::string tool = shell_quote(built_path("bin/cubinet").native());
  Outcome outcome = under_run(tool + " run --gpu L4 -- nvcc -ptx k.cu");
  EXPECT_THAT(outcome.err, HasSubstr("1 CUDA compile: 0 hits, 1 compiled"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("CB0411")));
  EXPECT_THAT(read("k.ptx"), HasSubstr(".target sm_89"));
  outcome = under_run(tool + " build k.cu --gpu L4 --ptx none -o k.cubinet");
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("1 compiled"), Not(HasSubstr("CB0408"))));
}

TEST_F(RunCommand, ABadSettingStopsItAndAnUnwritableCacheDoesNot) {
  EXPECT_THAT(under_run("touch ran", {{"CUBINET_MODE", "quick"}}), ExitsWith(2));
  EXPECT_FALSE(fs::exists(path("ran")));
  const Outcome outcome = under_run("nvcc -ptx k.cu", {{"CUBINET_CACHE_DIR", path("k.cu/cache")}});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("will not work after this run"));
  EXPECT_THAT(under_run("true", {{"CUBINET_CACHE_DIR", path("my cache")}}).err,
              HasSubstr("a Makefile may not quote"));
}

}  // namespace
}  // namespace cubinet::test
