// The ways in which real builds call the launcher.

#include "cli/launcher/compiling.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

class Commands : public Compiling {
 protected:
  Commands() {
    write("a.cu", std::string(keywords) + kernel_storing("1", "a"));
    write("b.cu", std::string(keywords) + kernel_storing("2", "b"));
  }

  void write_program_sources() const {
    write("main.cu",
          "#include <cstdio>\n__global__ void k() {}\nint answer();\n"
          "int main() { std::printf(\"%d\", answer()); }\n");
    write("answer.cpp", "int answer() { return 42; }\n");
  }
  std::string images_of(const std::string& file) const {
    return must_run({oracle("cuobjdump"), "-lelf", "-lptx", file});
  }
  void put_first_on_path(const Arguments& folders) {
    environment["PATH"] = join(folders, ":") + ':' + compiler.parent_path().native() + ":/usr/bin";
  }

  const Arguments to_ptx{no_runtime, "-ptx", "-arch=sm_80", "a.cu"};
};

TEST_F(Commands, ACompileAndLinkIsCachedAndTheProgramRuns) {
  write_program_sources();
  for (const int hits : {0, 1}) {
    fs::remove(path("app"));
    ASSERT_THAT(launch({"-arch=sm_80", "main.cu", "answer.cpp", "-lm", "-o", "app"}), ExitsWith(0));
    EXPECT_EQ(must_run({"./app"}), "42");
    EXPECT_THAT(images_of("app"), HasSubstr("sm_80.cubin"));
    EXPECT_EQ(count("direct hits"), hits);
  }
  EXPECT_TRUE(fs::is_empty(environment["TMPDIR"]));
  EXPECT_FALSE(fs::exists(path("main.o")));

  const Arguments unresolved{"-arch=sm_80", "main.cu", "-o", "app"};
  const Outcome outcome = launch(unresolved);
  EXPECT_EQ(outcome.status, run_here(Arguments{compiler} + unresolved).status);
  EXPECT_THAT(outcome.err, HasSubstr("undefined reference to `answer()'"));
}

TEST_F(Commands, ALinkKeepsItsLanguageItsDepfileAndItsDeviceLink) {
  write("one.txt", "__device__ int twice(int);\n__global__ void k(int* p) { *p = twice(*p); }\n");
  write("dir/one.txt", "__device__ int twice(int x) { return 2 * x; }\nint main() {}\n");
  environment["CUBINET_TARGETS"] = "sm_80,sm_90";
  ASSERT_THAT(launch({"-x", "cu", "-rdc=true", "one.txt", "dir/one.txt", "-o", "app"}),
              ExitsWith(0));
  EXPECT_EQ(count("staged compiles"), 2);
  EXPECT_THAT(must_run({oracle("cuobjdump"), "-symbols", "-arch=sm_90", "app"}),
              HasSubstr("twice"));

  write("solo.cu", "#include \"answer.cpp\"\nint main() {}\n");
  write_program_sources();
  const Arguments with_depfile{"-arch=sm_80", "-MMD", "solo.cu", "-o", "solo"};
  must_run(Arguments{compiler} + with_depfile);
  const std::string expected = read("solo.d");
  fs::remove(path("solo.d"));
  ASSERT_THAT(launch(with_depfile), ExitsWith(0));
  EXPECT_EQ(read("solo.d"), expected);
}

TEST_F(Commands, SeveralSourcesAreEachCachedAndTheFirstFailureEndsThem) {
  write_program_sources();
  write("other.cu", "__global__ void other() {}\n");
  write("bad.cu", "nonsense\n");
  const Arguments all{"-arch=sm_80", "-c", "main.cu", "answer.cpp", "other.cu"};
  must_run(Arguments{compiler, "--keep", "--keep-dir", path("../kept")} + all);
  const std::string expected = read("other.o");
  for (const int hits : {0, 2}) {
    for (const char* object : {"main.o", "answer.o", "other.o"}) fs::remove(path(object));
    ASSERT_THAT(launch(all), ExitsWith(0));
    EXPECT_EQ(count("direct hits"), hits);
    EXPECT_TRUE(read("other.o") == expected);
    EXPECT_TRUE(fs::exists(path("answer.o")) && fs::exists(path("main.o")));
  }

  fs::remove(path("other.o"));
  const Arguments failing{"-arch=sm_80", "-c", "bad.cu", "other.cu"};
  const Outcome by_nvcc = run_here(Arguments{compiler} + failing);
  const Outcome outcome = launch(failing);
  EXPECT_EQ(outcome.status, by_nvcc.status);
  EXPECT_EQ(outcome.err, by_nvcc.err);
  EXPECT_FALSE(fs::exists(path("other.o")));
}

TEST_F(Commands, LinkOptionsOnACompileDoNotStopTheCache) {
  expect_miss_then_hit(to_ptx + Arguments{"-lcublas", "-l", "m", "-L/nowhere", "-Xlinker",
                                          "-rpath=/a", "-Xcompiler", "-lgomp,-rdynamic",
                                          "-cudart=shared", "-forward-unknown-to-host-compiler",
                                          "-Wl,-z,now"});
}

TEST_F(Commands, NvccIsKnownUnderAnyName) {
  use_private_toolkit();
  const fs::path renamed = compiler.parent_path() / "compiler-12.9";
  fs::rename(compiler, renamed);
  compiler = renamed;
  expect_miss_then_hit(to_ptx);
}

TEST_F(Commands, ALinkNamedNvccRunsTheNextOneOnPath) {
  fs::create_directories(path("links"));
  fs::create_symlink(built_path("bin/cubinet-launch"), path("links/nvcc"));
  fs::create_directories(path("copies"));
  fs::copy_file(built_path("bin/cubinet-launch"), path("copies/nvcc"));
  put_first_on_path({path("copies"), path("links")});
  ASSERT_THAT(run_here(Arguments{"nvcc"} + to_ptx), ExitsWith(0));
  put_first_on_path({path("links")});
  ASSERT_THAT(run_here(Arguments{built_path("bin/cubinet-launch"), "nvcc"} + to_ptx), ExitsWith(0));
  EXPECT_EQ(count("staged compiles"), 1);
  EXPECT_EQ(count("direct hits"), 1);

  environment["PATH"] = path("links");
  EXPECT_THAT(run_here({"nvcc", "--version"}).err, HasSubstr("PATH has no other `nvcc`"));
}

TEST_F(Commands, AWrapperThatFindsTheLinkAgainMakesNoLoop) {
  expects_plain_nvcc = true;
  fs::create_directories(path("links"));
  fs::create_symlink(built_path("bin/cubinet-launch"), path("links/nvcc"));
  write_script("site/nvcc", "echo wrapped >&2\nexec nvcc \"$@\"");
  put_first_on_path({path("links"), path("site")});
  const Outcome outcome = run_here(Arguments{"timeout", "60", "nvcc"} + to_ptx);
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_EQ(outcome.err, "wrapped\n");
  EXPECT_EQ(count("staged compiles"), 1);
}

TEST_F(Commands, ClangIsLoggedAndCounted) {
  expects_plain_nvcc = true;
  compiler = "clang++";
  environment["CUBINET_LOG"] = "info";
  const Outcome outcome =
      launch({"-x", "cuda", "--cuda-gpu-arch=sm_80", "--cuda-device-only", "-nocudainc",
              "-nocudalib", "-Wno-unknown-cuda-version", "-S", "a.cu", "-o", "a.ptx"});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("running `clang++` itself"));
  EXPECT_EQ(count("plain nvcc: `clang++` is not known to be nvcc"), 1);
}

TEST_F(Commands, ACrashOfTheLauncherFallsBackWithTheTargets) {
  expects_plain_nvcc = true;
  environment["CUBINET_TARGETS"] = "sm_86,sm_90";
  // Only the first stage that it runs is the launcher's.
  const fs::path host = write_host_compiler("mkdir crashed 2>/dev/null && kill -SEGV $PPID");
  const Outcome outcome = launch({no_runtime, "-ccbin", host, "-ptx", "a.cu"});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("cubinet-launch crashed"));
  EXPECT_THAT(read("a.ptx"), HasSubstr(".target sm_86"));
  EXPECT_EQ(count("plain nvcc: cubinet crashed"), 1);
}

TEST_F(Commands, RunningOutOfDescriptorsFallsBack) {
  expects_plain_nvcc = true;
  prefix = {"prlimit", "--nofile=8"};
  environment["CUBINET_LOG"] = "info";
  const Outcome outcome = launch(to_ptx);
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("running plain nvcc"));
  EXPECT_THAT(read("a.ptx"), HasSubstr(".entry a"));
}

TEST_F(Commands, AnExceptionOrADeletedFolderFallsBack) {
  expects_plain_nvcc = true;
  // No thread can get a stack of this size.
  prefix = {"prlimit", "--stack=8000000000", "--as=4000000000"};
  environment["CUBINET_JOBS"] = "2";
  EXPECT_THAT(launch({no_runtime, "-fatbin", "-arch=all-major", "a.cu"}), ExitsWith(0));
  EXPECT_EQ(count("plain nvcc: cubinet failed"), 1);

  prefix = {"sh", "-c", R"(mkdir gone && cd gone && rmdir ../gone && exec "$@")", "sh"};
  EXPECT_THAT(launch({"--version"}), ExitsWith(0));
  EXPECT_EQ(count("plain nvcc: the working folder is gone"), 1);
}

TEST_F(Commands, OnlyACommandWithoutTargetsGetsTheDefaultOnes) {
  expects_plain_nvcc = true;
  environment["CUBINET_TARGETS"] = "sm_80,sm_90";
  const auto images_from = [&](const Arguments& more) {
    EXPECT_THAT(launch(Arguments{no_runtime, "-fatbin", "a.cu"} + more), ExitsWith(0));
    const std::string listing = images_of("a.fatbin");
    std::string found;
    for (const char* target : {"sm_75", "sm_80", "sm_86", "sm_90"})
      if (contains(listing, target)) found += target;
    return found;
  };
  EXPECT_EQ(images_from({}), "sm_80sm_90");
  EXPECT_EQ(images_from({"--keep"}), "sm_80sm_90") << "by plain nvcc";
  EXPECT_EQ(images_from({"-arch=sm_86"}), "sm_86");
  write("flags", "-gencode arch=compute_86,code=sm_86");
  EXPECT_EQ(images_from({"--options-file", "flags"}), "sm_86");

  write_program_sources();
  ASSERT_THAT(launch({"-dc", "-dlto", "main.cu"}), ExitsWith(0));
  EXPECT_THAT(cubinet({"inspect", "main.o"}).out, HasSubstr("lto_90"));
  environment["CUBINET_TARGETS"] = "hopper";
  EXPECT_THAT(launch(to_ptx).err, HasSubstr("CUBINET_TARGETS is `hopper`"));
}

}  // namespace
}  // namespace cubinet::test
