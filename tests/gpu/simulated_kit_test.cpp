// The whole kit on the simulated driver, with the emulator or the host doing the kernels' work.
#include "kit_folder.h"
#include "python/rig.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

class SimulatedKit : public KitFolder {
 protected:
  void SetUp() override { use_simulated_kit(); }

  void remove_bundles(std::string_view prefix) const {
    for (const fs::path& file : list_folder(path("kit")))
      if (file.filename().native().starts_with(prefix)) fs::remove(file);
  }

  // The test `Sweep` of the kernels runs them all.
  void sweep_only(const std::string& setting) const {
    remove_bundles("sweep-");
    const std::string file = "sweep-" + setting + ".cubinet";
    link(file, built_path("gpu-kit/" + file));
  }

  // Python's checks, behind the module that does their kernels' work.
  void simulate_python() const {
    fs::remove(path("kit/python"));
    fs::copy(built_path("gpu-kit/python"), path("kit/python"), fs::copy_options::recursive);
    write("kit/python/python_checks.py",
          "import simulated\n" + read("kit/python/python_checks.py"));
  }
};

TEST_F(SimulatedKit, RunsToItsEndAndWritesARecordThatReplays) {
  sweep_only("attention64-consumers2-keys128-stages2");
  simulate_python();
  // KernelKit's tests reach the other variants. Each costs this one two processes.
  remove_bundles("reference-up-to-");
  remove_bundles("reference-ptx");
  link("reference-up-to-89.cubinet", built_path("gpu-kit/reference-up-to-89.cubinet"));
  Environment environment = simulated_machine();
  environment["CUBINET_SIM_GPUS"] = "9.0=NVIDIA H100";

  // The limits are for a card, and the emulator shares its cores with other tests.
  const Outcome outcome = run_kit({"--size=64", "--timeout=300"}, environment);
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("SIMULATED driver. Nothing ran on a GPU"),
                                 Not(HasSubstr("All checks passed")), Not(HasSubstr("goal")),
                                 Not(HasSubstr("fastest"))));
  EXPECT_THAT(statuses(), Each(AnyOf(EndsWith(": passed"), EndsWith(": skipped"))));
  EXPECT_THAT(
      statuses(),
      IsSupersetOf({"kernels/gemm-bf16: passed", "timings/attention128-bf16: passed",
                    "loader/compact-bundle: passed", "loader/spliced-bundle: passed",
                    "loader/start-up-check: passed", "loader-eager/variables: passed",
                    "questions/after-fork: passed",
                    "sweep/attention64/consumers2-keys128-stages2: passed", "streams: passed",
                    "prebuilt: passed", "example-gemm-from-ptx: passed",
                    "example-several-gpus: passed", "python: passed",
                    "older-kernels/gemm-bf16/sm80/sm_90: passed",
                    "older-timings/gemm-bf16-nn/sm80/sm_90: passed", "pruned-torch: skipped"}));

  Json found = record();
  EXPECT_EQ(found["format"], 1);
  EXPECT_THAT(cubinet({"--version"}).out, HasSubstr(found.value("cubinet", "none")));
  EXPECT_EQ(found["finished"], true);
  EXPECT_EQ(found["simulated"], true);
  EXPECT_THAT(found.value("note", ""), HasSubstr("Nothing here ran on a GPU"));
  EXPECT_EQ(found["devices"][0]["name"], "NVIDIA H100");
  EXPECT_EQ(found["devices"][0]["attributes"]["97"], 227 * 1024);
  EXPECT_EQ(found["answers"]["cubin-or-ptx"]["answer"], "runs sm_90");
  EXPECT_EQ(found["answers"]["stream-of-other-gpu"]["why"], "it needs two GPUs");
  EXPECT_EQ(found["answers"]["tensor-map-large-box"]["why"], nullptr);
  EXPECT_EQ(found["timings"]["gemm-bf16-nn"]["variant"], "gemm/tma.cu");
  EXPECT_GT(found["timings"]["gemm-bf16-nn"]["ms"], 0);
  EXPECT_EQ(found["timings"]["gemm-bf16-nn"]["rivals"]["cuBLAS"]["why"],
            ".../cublas was not found; set CUBLAS_LIBRARY");
  EXPECT_GT(found["timings"]["attention64-f16"]["rivals"]["unfused"]["share"], 0);
  const Json ranked = found["sweep"]["attention64-bf16"];
  ASSERT_EQ(ranked.size(), 2);
  EXPECT_NE(ranked[0]["variant"], ranked[1]["variant"]);
  EXPECT_LE(ranked[0]["ms"], ranked[1]["ms"]);

  expect_replays(path("cubinet-record.json"));
}

TEST_F(SimulatedKit, GivesNoTimeToAKernelThatComputesNothing) {
  sweep_only("gemm-columns256-stages4-band8");
  EXPECT_THAT(run_kit({"--size=64", "timings/gemm-bf16-nn", "sweep/gemm/columns256-stages4-band8"},
                      {{"CUBINET_SIM_GPUS", "9.0"}, {"KIT_WITHOUT_EMULATOR", "1"}}),
              ExitsWith(1));
  EXPECT_THAT(statuses(), ElementsAre("machine: passed", "timings/gemm-bf16-nn: failed",
                                      "sweep/gemm/columns256-stages4-band8: failed"));
  EXPECT_EQ(record()["timings"], Json::object());
  EXPECT_EQ(record()["sweep"], Json::object());
}

TEST_F(SimulatedKit, ADamagedSettingCostsOnlyItsOwnStep) {
  remove_bundles("sweep-");
  write("kit/sweep-attention64-torn.cubinet", "torn");
  EXPECT_THAT(run_kit({"--size=64", "sweep/attention64"}, {{"CUBINET_SIM_GPUS", "9.0"}}),
              ExitsWith(1));
  EXPECT_THAT(statuses(), ElementsAre("machine: passed", "sweep/attention64/built-in: passed",
                                      "sweep/attention64/torn: failed"));
}

TEST_F(SimulatedKit, SkipsTheSweepOnOtherGpusWithTheReason) {
  EXPECT_THAT(run_kit({"sweep"}, {{"CUBINET_SIM_GPUS", "8.0"}}), ExitsWith(0));
  EXPECT_THAT(step("sweep/all").value("why", ""), HasSubstr("for compute capability 9.0"));
}

TEST_F(SimulatedKit, GivesStepsToOneGpuOfEachKind) {
  const Outcome outcome = run_kit({"loader/results"}, {{"CUBINET_SIM_GPUS", "9.0,9.0,8.6,8.6"}});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(statuses(), ElementsAre("machine: passed", "loader/results: passed",
                                      "loader/results/gpu2: passed"));
  EXPECT_EQ(record()["devices"].size(), 4);
}

TEST_F(SimulatedKit, RecordsWhyADriverDoesNotStart) {
  EXPECT_THAT(run_kit({}, {{"CUBINET_SIM_INIT_ERROR", "803"}}), ExitsWith(2));
  EXPECT_EQ(record()["driver"]["init_result"], 803);
  EXPECT_THAT(statuses(), AllOf(Contains("kernels: not run"), Not(Contains(EndsWith("passed")))));
  expect_replays(path("cubinet-record.json"));
}

}  // namespace
}  // namespace cubinet::test
