// What users stored with a release, and linked against, works with every later one.
//
// format-1/ was made from the sources in it, with CUDA 13.0. Never remake or edit those
// files: a new format gets a new folder. environment-1/ has the files that concern packages.
// In clusters-1/, each name gives the toolkit, and whether the manifest says what a grid counts.
// prebuilt-1/ has a prebuilt variant, and the types of its parameters.

#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

fs::path frozen(const fs::path& name) { return source_path("tests/released/format-1" / name); }

using Released = Workspace;

class ReleasedBundle : public Workspace, public testing::WithParamInterface<const char*> {
 protected:
  const fs::path bundle = frozen(std::string(GetParam()) + ".cubinet");
};
INSTANTIATE_TEST_SUITE_P(Storage, ReleasedBundle, testing::Values("standard", "compact"));

TEST_P(ReleasedBundle, VerifiesAndPassesItsFleet) {
  EXPECT_THAT(cubinet({"verify", bundle}), ExitsWith(0));
  EXPECT_THAT(cubinet({"check", bundle, "--fleet", frozen("fleet.toml"), "--deny", "jit"}),
              ExitsWith(0));
}

TEST_P(ReleasedBundle, GivesEveryImageWhole) {
  ASSERT_THAT(cubinet({"extract", bundle, "-o", GetParam()}), ExitsWith(0));
  EXPECT_THAT(must_run({"sha256sum", "--check", "--ignore-missing", frozen("images.sha256")}),
              testing::ResultOf([](const std::string& text) { return lines(text).size(); }, 4));
}

TEST_P(ReleasedBundle, LaunchesOnTheSimulatedDriver) {
  for (const char* gpu : {"8.0", "9.0"})
    EXPECT_THAT(
        must_run({PROBE, bundle}, {{"LD_LIBRARY_PATH", SIMULATOR_DIR}, {"CUBINET_SIM_GPUS", gpu}}),
        StartsWith("CUBINET_OK"));
}

TEST_F(Released, AKernelWithBlockSizeRunsTheBlocksThatItsToolkitMeant) {
  // The probe's grid of 1 is one cluster of two blocks, or else half a cluster.
  for (const char* gpu : {"9.0", "10.0"}) {
    const auto launch = [&](const char* name) {
      return must_run({PROBE, source_path("tests/released/clusters-1") / name},
                      {{"LD_LIBRARY_PATH", SIMULATOR_DIR},
                       {"CUBINET_SIM_GPUS", gpu},
                       {"CUBINET_SIM_TRACE", write("trace", "")}});
    };
    for (const char* name : {"marked-13.0.cubinet", "unmarked-13.0.cubinet"}) {
      EXPECT_THAT(launch(name), StartsWith("CUBINET_OK"));
      EXPECT_THAT(read("trace"), HasSubstr("grid=2,1,1 block=32,1,1 cluster=2,1,1"));
    }
    EXPECT_THAT(launch("unmarked-12.9.cubinet"), HasSubstr("not in whole clusters"));
  }
}

TEST_F(Released, APrebuiltVariantKeepsTheTypesOfItsParameters) {
  const fs::path folder = source_path("tests/released/prebuilt-1");
  ASSERT_THAT(cubinet({"build", folder / "cubinet.toml", "-o", "built.cubinet"}), ExitsWith(0));
  ASSERT_THAT(cubinet({"merge", folder / "ops.cubinet", "-o", "rewritten.cubinet"}), ExitsWith(0));
  for (const char* bundle : {"built.cubinet", "rewritten.cubinet"})
    EXPECT_THAT(read(bundle), HasSubstr(R"({"offset":8,"size":4,"type":"float"})"));
}

TEST_F(Released, APackageVerifiesAndUnpacks) {
  EXPECT_THAT(cubinet({"verify", frozen("ops.tar.zst")}), ExitsWith(0));
  ASSERT_THAT(cubinet({"unpack", frozen("ops.tar.zst"), "-o", "deps"}), ExitsWith(0));
  EXPECT_EQ(read("deps/ops-1.0/bundles/ops.cubinet"), read_file(frozen("standard.cubinet")));
}

TEST_F(Released, ABaselineAcceptsWhatItDid) {
  Arguments check = {"check", frozen("standard.cubinet"), "--gpu", "T4@580"};
  EXPECT_THAT(cubinet(check), ExitsWith(1));
  check.insert(check.end(), {"--baseline", frozen("baseline.json")});
  EXPECT_THAT(cubinet(check), ExitsWith(0));
}

TEST_F(Released, APolicyAndABaselineForPackagesPassWhatTheyDid) {
  const fs::path folder = source_path("tests/released/environment-1");
  write("env/ops/ops.cubinet", read_file(frozen("standard.cubinet")));
  write("env/ops-1.0.dist-info/RECORD", "ops/ops.cubinet,,\n");
  write("env/numpy-2.0.dist-info/RECORD", "numpy/__init__.py,,\n");
  const auto check = [&](const std::string& option) {
    return cubinet({"check", "env", "--fleet", folder / "fleet.toml", option});
  };
  EXPECT_THAT(check("--all"), ExitsWith(1));
  EXPECT_THAT(check("--policy=" + (folder / "policy.toml").string()), ExitsWith(0));
  EXPECT_THAT(check("--baseline=" + (folder / "baseline.json").string()), ExitsWith(0));
}

TEST_F(Released, AConfigurationPlansTheSameTargets) {
  const Outcome outcome = cubinet({"plan", frozen("cubinet.toml"), "--nvcc", nvcc("13.0")});
  ASSERT_THAT(outcome, ExitsWith(0));
  for (const char* target : {"sm_80", "sm_90", "compute_80", "compute_90"})
    EXPECT_THAT(outcome.out, HasSubstr(target));
}

TEST_F(Released, NoExportedSymbolIsGone) {
  const std::string now = must_run({"nm", "-D", "--defined-only", "-j", SHARED_RUNTIME});
  const std::string then = read_file(frozen("symbols.txt"));
  ASSERT_GT(lines(then).size(), 10);
  EXPECT_THAT(lines(now), testing::IsSupersetOf(lines(then)));
}

using LaterFormat = Workspace;

TEST_F(LaterFormat, EveryCommandThatReadsABundleAsksForAnUpgrade) {
  std::string bytes = read_file(source_path("tests/released/format-1/standard.cubinet"));
  constexpr size_t version_offset = 16;
  bytes[version_offset] = 2;
  write("later.cubinet", bytes);
  for (const char* command : {"inspect", "check", "verify"}) {
    const Outcome outcome = cubinet({command, "later.cubinet"});
    EXPECT_THAT(outcome.out + outcome.err, testing::HasSubstr("upgrade cubinet")) << command;
  }
}

}  // namespace
}  // namespace cubinet::test
