// What CUBINET_LOG says of a compile that the cache did not have.

#include "cli/launcher/compiling.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

class MissLog : public Compiling {
 protected:
  MissLog() {
    environment["CUBINET_LOG"] = "info";
    write("late/value.h", "#define VALUE 1\n");
    write("k.cu", "#include <value.h>\n" + kernel_storing("VALUE"));
  }

  std::string log_of(const Arguments& more = {}) const {
    const Outcome outcome =
        launch(Arguments{"-cubin", no_runtime, "-arch=sm_80", "-Iearly", "-Ilate", "k.cu"} + more);
    EXPECT_THAT(outcome, ExitsWith(0));
    return outcome.err;
  }
  static auto misses_because(const std::string& reason) {
    return HasSubstr("k.cu: cache miss: " + reason + '\n');
  }
};

TEST_F(MissLog, NamesTheHeader) {
  EXPECT_THAT(log_of(), misses_because("it is new to this cache"));
  EXPECT_EQ(log_of(), "cubinet-launch: k.cu: direct hit\n");
  write("late/value.h", "#define VALUE 2\n");
  EXPECT_THAT(log_of(), misses_because("`late/value.h` changed"));
  write("early/value.h", "#define VALUE 3\n");
  EXPECT_THAT(log_of(), HasSubstr("early/value.h` is new on the include path"));
}

TEST_F(MissLog, NamesTheFlagAndTheVariable) {
  log_of({"-D", "A=1"});
  EXPECT_THAT(log_of({"-D", "A=2", "-o", "other"}),
              misses_because("flag `-D A=2` is new and flag `-D A=1` is gone"));
  EXPECT_THAT(log_of({"-D", "A=2", "-I" + path("more").string()}),
              misses_because("flag `-I" + path("more").string() + "` is new"));
  environment["CPATH"] = "secret";
  EXPECT_THAT(log_of({"-D", "A=2"}), misses_because("variable `CPATH` is new"));
  environment["CUBINET_MODE"] = "fast";
  EXPECT_THAT(log_of({"-D", "A=2"}), misses_because("the mode changed"));
}

TEST_F(MissLog, NamesTheTool) {
  use_private_toolkit();
  log_of();
  const fs::path libdevice = "toolkit/nvvm/libdevice/libdevice.10.bc";
  const std::string bytes = read(libdevice);
  fs::remove(path(libdevice));
  write(libdevice, bytes + std::string(4, '\0'));
  EXPECT_THAT(log_of(), HasSubstr("libdevice.10.bc` changed\n"));
}

TEST_F(MissLog, SaysWhyAResultIsNotKeptOrNotShared) {
  log_of({"-lineinfo"});
  folder = "copy";
  write("copy/late/value.h", read("late/value.h"));
  write("copy/k.cu", read("k.cu"));
  EXPECT_THAT(log_of({"-lineinfo"}),
              misses_because("it was compiled in another folder, which reaches its code"));

  write("copy/k.cu", kernel_storing("__TIME__[0]"));
  EXPECT_THAT(log_of(), HasSubstr("not kept for a direct hit"));
  EXPECT_THAT(log_of(), misses_because("its earlier result was not kept"));
}

TEST_F(MissLog, AtDebugSaysWhyEachStageRuns) {
  environment["CUBINET_LOG"] = "debug";
  log_of();
  write("late/value.h", "#define VALUE 2\n");
  EXPECT_THAT(log_of(), HasSubstr("k.cu: ptxas sm_80 runs, because the `.ptx` input changed\n"));
}

}  // namespace
}  // namespace cubinet::test
