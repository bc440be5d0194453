#include "core/gpu.h"
#include "planning.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Gpus = std::vector<std::string>;

fleet::Plan plan(const Gpus& gpus, std::string_view version, const fleet::Policy& policy = {}) {
  return fleet::make_plan(fleet::parse_gpus(gpus), toolkit(version), policy);
}
fleet::Plan plan_list(std::string_view list, std::string_view version,
                      const fleet::Policy& policy = {}) {
  return fleet::make_plan(fleet::parse_architectures(list), toolkit(version), policy);
}
std::string names(const fleet::Plan& plan) { return names_of(fleet::targets_of(plan.targets)); }
std::string refusal(const Gpus& gpus, std::string_view version, const fleet::Policy& policy = {}) {
  return error_from([&] { plan(gpus, version, policy); });
}

TEST(Plan, HasACubinForEachPoolAndPtxForNewerGpus) {
  const fleet::Plan made = plan({"H100", "L4", "RTX 4090"}, "13.0");
  EXPECT_EQ(names(made), "sm_89 sm_90 compute_90");
  EXPECT_THAT(made.targets[0].pools, ElementsAre("L4", "RTX 4090"));
  EXPECT_EQ(rendered(made.diagnostics), "");
}

TEST(Plan, FillsGapsWithOneMorePtx) {
  EXPECT_EQ(names(plan({"A100", "H100"}, "13.0")), "sm_80 sm_90 compute_80 compute_90");
  EXPECT_EQ(names(plan({"T4", "H100"}, "13.0")), "sm_75 sm_90 compute_80 compute_90");
  EXPECT_EQ(names(plan({"H100", "RTX 5090"}, "13.0")), "sm_90 sm_120 compute_100 compute_120");
  EXPECT_EQ(names(plan({"B200", "RTX 5090"}, "13.0")), "sm_100 sm_120 compute_100 compute_120");
}

TEST(Plan, LeavesNoGpuNewerThanTheOldestWithoutAnImage) {
  for (const char* version : {"12.4", "12.9", "13.2", "13.5"}) {
    const toolkit::Toolkit cuda = toolkit(version);
    for (const Target& a : cuda.targets) {
      for (const Target& b : cuda.targets) {
        if (a.suffix != Suffix::none) continue;
        for (const auto cover : {fleet::Policy::Cover::exact, fleet::Policy::Cover::minimal}) {
          const fleet::Plan made =
              fleet::make_plan(fleet::parse_gpus({to_string(a), to_string(b)}), cuda, {cover});
          for (const Generation& gpu : known_generations()) {
            const auto serves = [&](const fleet::PlannedTarget& planned) {
              return judge(cuda.traits(planned.target, made.compression), {gpu.sm}).fit == Fit::yes;
            };
            if (gpu.sm < std::min(a.sm, b.sm) || gpu.sm == thor_old_sm) continue;
            ASSERT_TRUE(std::ranges::any_of(made.targets, serves))
                << names(made) << " on " << gpu.sm;
          }
        }
      }
    }
  }
}

TEST(Plan, MinimalCoverSharesCubinsButNotWithTegra) {
  const fleet::Plan made = plan({"L4", "A100", "Orin", "A10", "B300", "B200"}, "13.0",
                                {fleet::Policy::Cover::minimal, fleet::Policy::Ptx::none});
  EXPECT_EQ(names(made), "sm_80 sm_87 sm_100");
  EXPECT_THAT(made.targets[0].pools, ElementsAre("A100", "A10", "L4"));
}

TEST(Plan, PoolsThatAllAskForSuffixesGetNoPlainPtx) {
  const fleet::Plan made = plan({"sm_90a", "sm_100f"}, "13.0");
  EXPECT_EQ(names(made), "sm_90a sm_100f");
  EXPECT_THAT(rendered(made.diagnostics), HasSubstr("no PTX for other GPUs"));
}

TEST(Plan, NeverHasAPlainCubinBesideItsFamilyCubin) {
  for (const fleet::Plan& made :
       {plan({"B200", "sm_100f"}, "13.0"), plan_list("100;100f-real", "13.0")}) {
    EXPECT_EQ(names(made), "sm_100f compute_100");
    EXPECT_THAT(rendered(made.diagnostics), HasSubstr("sm_100 is left out"));
  }
}

TEST(Plan, ThorGetsTheToolkitsOwnNameAndSaysSo) {
  const fleet::Plan old = plan({"Thor"}, "12.9");
  EXPECT_EQ(names(old), "sm_101 compute_101");
  EXPECT_THAT(rendered(old.diagnostics), HasSubstr("sm_101, which is CUDA 12.9's name for Thor"));
  const fleet::Plan listed = plan_list("101a-real", "13.0");
  EXPECT_EQ(names(listed), "sm_110a");
  EXPECT_THAT(rendered(listed.diagnostics), HasSubstr("CUDA 13.0's name for Thor"));
  EXPECT_EQ(names(plan_list("110-real;101-virtual", "12.9")), "sm_101 compute_101");
}

TEST(Plan, WarnsOfPtxNewerThanADriverOnlyWhereThePoolDependsOnIt) {
  EXPECT_EQ(rendered(plan({"A100@535"}, "12.9").diagnostics), "");
  EXPECT_THAT(rendered(plan({"Thor@570"}, "12.9").diagnostics),
              AllOf(HasSubstr("may be unable"), HasSubstr("PTX is version 8.8")));
}

TEST(Plan, CompressionFollowsTheOldestDriver) {
  EXPECT_EQ(plan({"A100@535", "H100@580"}, "12.9").compression, Compression::lz4);
  EXPECT_EQ(plan({"A100@550", "H100@580"}, "12.9").compression, Compression::zstd);
  EXPECT_EQ(plan({"A100", "H100@580"}, "12.9").compression, Compression::lz4);
  EXPECT_EQ(plan({"Orin@540"}, "12.9").compression, Compression::lz4);
  EXPECT_EQ(plan({"A100"}, "13.0").compression, Compression::zstd);
  EXPECT_EQ(plan({"A100@580"}, "12.4").compression, Compression::lz4);
}

TEST(Plan, RemovedGpuNamesThePoolAndTheLastToolkitWithIt) {
  EXPECT_THAT(refusal({"V100"}, "13.0"),
              AllOf(HasSubstr("pool `V100`"), HasSubstr("removed in CUDA 13.0; 12.9 is the last")));
}

TEST(Plan, GpuTooNewForTheToolkitRunsThroughJitOnlyIfAskedFor) {
  EXPECT_THAT(refusal({"RTX 5090"}, "12.4"),
              AllOf(HasSubstr("needs CUDA 12.8 or later"), HasSubstr("--allow-jit")));
  EXPECT_THAT(error_from([] { plan_list("-arch=sm_110", "12.0"); }),
              HasSubstr("needs CUDA 12.8 or later"));
  const fleet::Plan made =
      plan({"RTX 5090"}, "12.4", {.ptx = fleet::Policy::Ptx::none, .allow_jit = true});
  EXPECT_EQ(names(made), "compute_90");
  EXPECT_THAT(rendered(made.diagnostics), HasSubstr("will run compute_90 PTX"));
  EXPECT_EQ(names(plan_list("80-real;120", "12.4", {.allow_jit = true})), "sm_80 compute_90");
  EXPECT_THAT(refusal({"sm_120a"}, "12.4", {.allow_jit = true}), HasSubstr("cannot compile for"));
}

TEST(Plan, AGpuThatTheToolkitLacksInAMajorThatItHasGetsTheNearestCubinWithAWarning) {
  const fleet::Plan made = plan({"sm_107"}, "13.0");
  EXPECT_EQ(names(made), "sm_103 compute_103");
  EXPECT_THAT(rendered(made.diagnostics), HasSubstr("has no sm_107"));
  EXPECT_THAT(error_from([] { plan_list("107", "13.0"); }), HasSubstr("cannot compile for"));
}

TEST(Plan, RubinNeedsItsOwnToolkitAndDriver) {
  EXPECT_EQ(names(plan({"Rubin@615"}, "13.5")), "sm_107 compute_107");
  EXPECT_THAT(refusal({"Rubin@610"}, "13.5"), HasSubstr("needs driver 615 (CUDA 13.4)"));
  EXPECT_THAT(refusal({"sm_107a"}, "13.2"), HasSubstr("CUDA 13.4 or later serves the whole fleet"));
}

TEST(Plan, ToolkitTooNewForADriverIsAnError) {
  EXPECT_THAT(refusal({"A100@535"}, "13.0"),
              AllOf(HasSubstr("needs driver 580"), HasSubstr("a 12.x toolkit")));
}

TEST(Plan, DriverThatCannotRunItsGpuIsAnError) {
  EXPECT_THAT(refusal({"B200@535", "V100@590"}, "12.9"),
              AllOf(HasSubstr("predates"), HasSubstr("has dropped")));
}

TEST(Plan, ReportsEveryImpossiblePoolWithAToolkitThatDoesServeThem) {
  const Gpus fleet{"V100", "P100", "A100@535", "B300"};
  try {
    plan(fleet, "13.0");
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Exit::finding);
    EXPECT_EQ(error.diagnostics().size(), 3);
    EXPECT_THAT(error.what(), HasSubstr("CUDA 12.9 serves the whole fleet"));
  }
  EXPECT_EQ(refusal(fleet, "12.9"), "");
  EXPECT_THAT(refusal({"K80", "B200"}, "12.9"), HasSubstr("split the fleet"));
}

TEST(Plan, TakesAListLiterallyAndSaysWhatItLeavesOut) {
  const fleet::Plan made = plan_list("8.9;9.0a", "13.0");
  EXPECT_EQ(names(made), "sm_89 sm_90a");
  EXPECT_THAT(rendered(made.diagnostics),
              AllOf(HasSubstr("warning"), HasSubstr("10.0, 10.3"), HasSubstr("future GPUs")));
  EXPECT_EQ(rendered(plan_list("89-real;90", "13.0").diagnostics), "");
  EXPECT_THAT(rendered(plan_list("80-real;90", "13.0").diagnostics),
              AllOf(HasSubstr("8.7"), Not(HasSubstr("warning"))));
  EXPECT_THAT(rendered(plan_list("90", "13.0", {.ptx = fleet::Policy::Ptx::none}).diagnostics),
              HasSubstr("no effect"));
}

TEST(Plan, EachSpellingReadsBackAsTheSameTargets) {
  const std::vector<Target> targets =
      fleet::targets_of(plan({"A100", "sm_90a", "sm_100f", "GB10"}, "13.0").targets);
  EXPECT_EQ(fleet::cmake_architectures(targets), "80;90a-real;100f-real;121");
  EXPECT_EQ(fleet::torch_architectures(targets), "8.0+PTX;9.0a;10.0a;10.3a;12.1+PTX");
  EXPECT_EQ(fleet::parse_architectures(fleet::torch_architectures(targets)).targets,
            fleet::without_families(targets));
  for (const std::string& list :
       {fleet::cmake_architectures(targets), join(fleet::gencode_flags(targets), " ")})
    EXPECT_EQ(fleet::parse_architectures(list).targets, targets) << list;
}

}  // namespace
}  // namespace cubinet::test
