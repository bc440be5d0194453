// A real toolkit, GPU and driver that are newer than the tables, which are cut short for that.
#include "core/json_reader.h"
#include "diagnose/diagnostics.h"

namespace cubinet::test {
namespace {

using namespace std::string_literals;

// The parameter is where the tables end: in the toolkit's major version, or before it.
// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture a parameter
class BeyondTheTables : public Workspace, public testing::WithParamInterface<const char*> {
 protected:
  BeyondTheTables() { write("k.cu", "extern \"C\" __global__ void k(int* p) { *p = 1; }\n"); }

  Outcome old_cubinet(Arguments arguments, Environment environment = {}) const {
    arguments.insert(arguments.begin(), built_path("bin/cubinet_short_tables"));
    environment.insert({{"TABLES_END", GetParam()}, {"CUDACXX", nvcc("13.5")}});
    return run(std::move(arguments), std::move(environment));
  }

  std::string verdict(const std::string& file, const std::string& gpu) const {
    const JsonValue report =
        JsonValue::parse(old_cubinet({"check", file, "--gpu", gpu, "--json"}).out);
    return report["pools"].items().at(0)["verdict"].text();
  }

  static bool same_major() { return std::string_view(GetParam()).starts_with("13."); }
};

INSTANTIATE_TEST_SUITE_P(EndingAt, BeyondTheTables, testing::Values("12.9", "13.2"));

TEST_P(BeyondTheTables, PlanAsksTheToolkitAndGetsTheSameTargets) {
  const Arguments plan{"plan", "--gpu", "H100", "--gpu", "sm_107", "--format", "cmake"};
  const Outcome outcome = old_cubinet(plan);
  expect_says(outcome, 0, {"107"});
  EXPECT_EQ(outcome.out, cubinet(plan, {{"CUDACXX", nvcc("13.5")}}).out);
  expect_says(old_cubinet({"plan", "--gpu", "sm_107@620", "--json"}), 0,
              {R"("ptx": "9.5")", R"("least_driver": null)"});
  expect_says(old_cubinet({"plan", "--gpu", "sm_107@620"}), 0, {"sm_107", "CUDA 13.5"});
  expect_says(old_cubinet({"plan", "--gpu", "sm_107a", "--nvcc", nvcc("12.9")}), 1,
              {"CB0302", "not among this toolkit's targets", "no toolkit that cubinet knows"});
}

TEST_P(BeyondTheTables, ABundleIsBuiltThatALaterReleaseJudgesInFull) {
  ASSERT_THAT(old_cubinet({"build", "k.cu", "--gpu", "H100", "--gpu", "sm_107", "-o", "k.cubinet"}),
              ExitsWith(0));
  EXPECT_EQ(verdict("k.cubinet", "sm_107"), "native");
  EXPECT_EQ(verdict("k.cubinet", "sm_107@620"), same_major() ? "native" : "unknown");
  EXPECT_EQ(verdict("k.cubinet", "sm_120@620"), "unknown");
  EXPECT_EQ(verdict("k.cubinet", "sm_120@575"), "fails");
  expect_says(old_cubinet({"inspect", "k.cubinet"}), 0, {"9.5", "a driver for CUDA 13.5"});
  expect_says(old_cubinet({"diff", "k.cubinet", "k.cubinet"}), 0, {});
  expect_says(old_cubinet({"place", "k.cubinet", "--gpu", "sm_120", "--json"}), 0, {"sm_120"});
  expect_says(old_cubinet({"prune", "k.cubinet", "--gpu", "sm_120@620", "-o", "p.cubinet"}), 0, {});
  expect_says(old_cubinet({"pack", "p.cubinet", "-o", "p.tar.zst"}), 0, {});
  expect_says(old_cubinet({"verify", "p.tar.zst"}), 0, {});

  expect_says(cubinet({"check", "k.cubinet", "--gpu", "Rubin@620", "--gpu", "H100@580"}), 0, {});
  expect_says(cubinet({"check", "p.cubinet", "--gpu", "sm_120@620"}), 0, {"jit"});
}

TEST_P(BeyondTheTables, PtxIsLoweredAsFarAsItsTargetAllows) {
  ASSERT_THAT(old_cubinet({"build", "k.cu", "--arch", "80-virtual;107-virtual", "--lower-ptx", "-o",
                           "k.cubinet"}),
              ExitsWith(0));
  expect_says(old_cubinet({"inspect", "k.cubinet"}), 0, {"8.0, 9.5"});
}

TEST_P(BeyondTheTables, PtxThatNamesNoToolkitNeverPassesOnAStatedDriver) {
  must_run({nvcc("13.5"), "-fatbin", "-arch=compute_90", "k.cu"});
  EXPECT_EQ(verdict("k.fatbin", "B200"), "jit");
  EXPECT_EQ(verdict("k.fatbin", "B200@620"), "unknown");
  EXPECT_EQ(verdict("k.fatbin", "B200@575"), "fails");
  expect_says(old_cubinet({"check", "k.fatbin", "--gpu", "B200@575"}), 1,
              {"a driver for CUDA 13.5"});
}

TEST_P(BeyondTheTables, SharedMemoryOfAnUnknownGpuIsInDoubt) {
  write("fleet.toml", "[pools.next]\ngpu = 'sm_107'\n");
  write("cubinet.toml",
        "[bundle]\nname = 'k'\nfleet = 'fleet.toml'\n"
        "[[module]]\nsource = 'k.cu'\nshared_memory = '200 KiB'\n");
  ASSERT_THAT(old_cubinet({"build", "cubinet.toml"}), ExitsWith(0));
  EXPECT_EQ(verdict("k.cubinet", "sm_107"), "unknown");
  expect_says(cubinet({"check", "k.cubinet", "--gpu", "Rubin"}), 0, {"native"});
}

TEST_P(BeyondTheTables, DoctorWritesAFleetThatClaimsNoMoreThanItKnows) {
  const Environment machine{{"LD_LIBRARY_PATH", built_path("tests/simulator/driver")},
                            {"CUBINET_SIM_GPUS", "10.7=NVIDIA Next"},
                            {"CUBINET_SIM_CUDA", "13050"}};
  expect_says(old_cubinet({"doctor", "--write-fleet", "fleet.toml"}, machine), 0,
              {"for CUDA 13.5", "sm_107"});
  EXPECT_EQ(read("fleet.toml"), "[pools.next]\ndriver = \""s + (same_major() ? "595" : "575") +
                                    "\"\ngpu = \"sm_107\"\n");
}

TEST_P(BeyondTheTables, ExplainSaysWhatItDoesNotKnow) {
  write("log", run({nvcc("13.2"), "-arch=sm_107", "k.cu"}).err);
  expect_says(old_cubinet({"explain", "log"}), 0, {"CB0302", "it is very new"});
  expect_says(cubinet({"explain", "log"}), 0, {"CB0302", "needs CUDA 13.4 or later"});
}

}  // namespace
}  // namespace cubinet::test
