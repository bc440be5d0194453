// Each way that a build can fail gives a clear error, and leaves everything as it was.

#include <csignal>
#include <set>

#include "cli/build/building.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class BuildFailure : public Building {
 protected:
  BuildFailure() {
    configure(module);
    write("k.cu", kernel_storing("1"));
    write("ops.cubinet", "the last bundle");
  }

  std::set<fs::path> files() const { return {fs::recursive_directory_iterator(path("")), {}}; }

  void expect_failure(int status, const std::vector<std::string>& words,
                      const Arguments& options = {}) const {
    const std::set<fs::path> before = files();
    const Outcome outcome = build(Arguments{"cubinet.toml"} + options);
    EXPECT_THAT(outcome, ExitsWith(status));
    for (const std::string& word : words) EXPECT_THAT(outcome.err, HasSubstr(word));
    EXPECT_EQ(read("ops.cubinet"), "the last bundle");
    EXPECT_EQ(files(), before);
    EXPECT_TRUE(fs::is_empty(path("../tmp")));
  }

  const std::string module = "[[module]]\nsource = \"k.cu\"\n";
};

TEST_F(BuildFailure, BadToml) {
  write("cubinet.toml", "[bundle]\nname = \n");
  expect_failure(2, {"CB0101", "cubinet.toml:2"});
}

TEST_F(BuildFailure, AMissingSource) {
  fs::remove(path("k.cu"));
  expect_failure(2, {"CB0112", "k.cu"});
}

TEST_F(BuildFailure, CompileErrorsInEveryModuleAtOnceInTextAndInJson) {
  configure(module + "[[module]]\nsource = \"other.cu\"\n");
  write("k.cu", "#if __CUDA_ARCH__ == 900\n#error not here\n#endif\n");
  write("other.cu", kernel_storing("unknown_name"));
  expect_failure(1, {"`k.cu` does not compile for compute_90", "not here",
                     "`other.cu` does not compile", "unknown_name"});
  const Outcome json = build({"cubinet.toml", "--json"});
  EXPECT_THAT(json, ExitsWith(1));
  EXPECT_THAT(json.out,
              AllOf(testing::StartsWith("{\n  \"schema\": 1,"), HasSubstr(R"("code": "CB0401")")));
}

TEST_F(BuildFailure, FallbackPtxThatNoDriverCouldAssemble) {
  write("k.cu", kernel_storing("1; asm volatile(\"fence.proxy.async;\")"));
  expect_failure(1, {"compute_80", "requires .target sm_90", "`requires = "},
                 {"--arch", "80-virtual;90-real"});
}

TEST_F(BuildFailure, APoolThatNoVariantServesUnlessThatIsDeclared) {
  configure(module + "requires = \"sm_90\"\n");
  expect_failure(1, {"CB0310", "`old`", "optional"});
  configure(module + "requires = \"sm_90\"\noptional = true\n");
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_TRUE(manifest().modules[0].optional);
}

TEST_F(BuildFailure, APoolWithTooLittleSharedMemoryForTheOnlyVariant) {
  configure(module + "shared_memory = \"200 KiB\"\n");
  expect_failure(1, {"CB0310", "`old`"});
}

TEST_F(BuildFailure, LaunchNeedsThatContradictTheSourceOrNameNoKernel) {
  configure(module + "block = 256\n[module.kernels.bonded]\nblock = 32\n");
  write("k.cu", "__attribute__((global, launch_bounds(128))) void bounded() {}\n");
  expect_failure(1,
                 {"256 threads exceeds its __launch_bounds__ of 128", "did you mean `bounded`?"});
}

TEST_F(BuildFailure, ASourceThatRequiresABlockOrAClusterThatNoGpuAllows) {
  write("k.cu",
        "__attribute__((global, block_size((1, 1, 128)))) void deep() {}\n"
        "__attribute__((global, cluster_dims(32, 1, 1))) void wide() {}\n");
  expect_failure(1, {"CB0406", "a block of 1x1x128, which no GPU", "a cluster of 32x1x1, which"},
                 {"--gpu=H100"});
}

TEST_F(BuildFailure, ParametersThatDependOnTheTarget) {
  write("k.cu",
        "struct Tile { char bytes[__CUDA_ARCH__ / 100]; };\n__attribute__((global)) void k(Tile) "
        "{}\n");
  expect_failure(1, {"CB0405", "sm_80 takes (8) bytes", "sm_90 takes (9) bytes"});
}

TEST_F(BuildFailure, ATargetThatNvccAppendFlagsAdds) {
  environment["NVCC_APPEND_FLAGS"] = "-gencode=arch=compute_86,code=sm_86";
  expect_failure(1, {"CB0404", "sm_86", "NVCC_APPEND_FLAGS"});
}

TEST_F(BuildFailure, ANameThatPlainNvccWouldGiveToAShell) {
  expects_plain_nvcc = true;
  for (const std::string name : {"`touch ran`.cu", "a\"b\"c.cu"}) {
    configure("[[module]]\nname = \"k\"\nsource = '" + name + "'\nflags = [\"-Xcompiler=-B.\"]\n");
    write(name, kernel_storing("1"));
    expect_failure(2, {"CB0408", name, "rename"});
  }
}

TEST_F(BuildFailure, AnOutputThatIsAnInput) {
  expect_failure(2, {"`k.cu` is an input"}, {"-o", "k.cu"});
  EXPECT_EQ(read("k.cu"), kernel_storing("1"));
}

TEST_F(BuildFailure, AFullDevice) {
  expect_failure(2, {"`/dev/full`: No space left on device", "free some space"},
                 {"-o", "/dev/full"});
  expect_failure(2, {"`/dev/full`: No space left on device"}, {"--depfile", "/dev/full"});
}

TEST_F(BuildFailure, AFileSizeLimitWhileCompilingOrWriting) {
  expects_plain_nvcc = true;  // even its dry run fails
  prefix = {"prlimit", "--fsize=1000"};
  expect_failure(1, {"File size limit exceeded"});
  must_run(command({"cubinet.toml", "-o", "/dev/null"}));
  expect_failure(2, {"cannot write `ops.cubinet`", "ulimit -f"});
}

TEST_F(BuildFailure, AFullScratchOrOutputDisk) {
  if (!can_mount()) GTEST_SKIP() << "mounting a tmpfs is not permitted here";
  prefix = with_small_disk(path("../tmp"), "16k", {});
  expect_failure(2, {"No space left on device", "free some space"});

  prefix = with_small_disk(
      path("disk"), "4k", {"sh", "-c", R"(echo last >disk/o; "$@"; cat disk/o; ls -A disk)", "sh"});
  const Outcome outcome = build({"cubinet.toml", "-o", "disk/o"});
  EXPECT_THAT(outcome.err, HasSubstr("cannot write `disk/o`: No space left on device"));
  EXPECT_EQ(outcome.out, "last\no\n");
}

TEST_F(BuildFailure, CtrlCOrTerminationStopsEveryStage) {
  for (const int signal : {SIGINT, SIGTERM}) {
    // Like gcc, this driver leaves the work to a child.
    const fs::path host = write_host_compiler("sleep 60 &\necho $$ $! >>stages\nkill -" +
                                              std::to_string(signal) + " $PPID\nwait");
    write("stages", "");
    prefix = {"env", "--default-signal"};
    expect_failure(128 + signal, {"interrupted; earlier output is unchanged"},
                   {"--ccbin", host, "-j1"});
    const std::string stages = read("stages");
    EXPECT_THAT(stages, testing::Not(testing::IsEmpty()));
    for (const std::string_view id : split(stages, " \n")) {
      const std::string wait_for_end =
          "while grep -qs '^State:.[^Z]' /proc/$0/status; do sleep 0.05; done";
      EXPECT_THAT(run({"timeout", "20", "sh", "-c", wait_for_end, std::string(id)}), ExitsWith(0));
    }
  }
}

}  // namespace
}  // namespace cubinet::test
