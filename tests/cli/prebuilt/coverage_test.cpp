// Which pools a prebuilt variant serves, and how it ranks among the others.
#include "cli/prebuilt/prebuilding.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Prebuilt, OutranksAFallbackOnlyWhereItRuns) {
  configure({source(), cubin("80"), cubin("90a")});
  const Outcome outcome = build({"T4", "A100", "H100"});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(choice_for(75), "sm_75 of k.cu");
  EXPECT_EQ(choice_for(80), "sm_80 of k.sm_80.cubin");
  EXPECT_EQ(choice_for(89), "sm_80 of k.sm_80.cubin");
  EXPECT_EQ(choice_for(90), "sm_90a of k.sm_90a.cubin");
  EXPECT_EQ(choice_for(100), "compute_90 of k.cu");
  EXPECT_THAT(manifest().modules[0].variants[1].flags, testing::IsEmpty());

  const std::string plan = cubinet({"plan", "cubinet.toml", "--gpu=A100", "--gpu=H100"}).out;
  EXPECT_THAT(plan, testing::ContainsRegex("k.sm_90a.cubin, requires sm_90a\n[^\n]*\n"
                                           "sm_90a +H100 +580\\+ +prebuilt with CUDA 13.0"));
}

TEST_F(Prebuilt, OutranksASourceForTheSameGpusButNotOneForLaterGpus) {
  configure({source() + "\nrequires = 'sm_80'", cubin("80")});
  ASSERT_THAT(build({"A100", "L4"}), ExitsWith(0));
  EXPECT_EQ(choice_for(80), "sm_80 of k.sm_80.cubin");

  configure({source() + "\nrequires = 'sm_89'\noptional = true", cubin("80")});
  ASSERT_THAT(build({"A100", "L4"}), ExitsWith(0));
  EXPECT_EQ(choice_for(89), "sm_89 of k.cu");
}

TEST_F(Prebuilt, ServesNoLaterMajorVersionUnlessTheGapIsDeclared) {
  configure({cubin("80")});
  const Outcome outcome = build({"A100", "H100"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("CB0310"), HasSubstr("only on compute capability 8.x")));

  configure({cubin("80") + "\noptional = true"});
  ASSERT_THAT(build({"T4", "A100", "H100"}), ExitsWith(0));
  EXPECT_EQ(choice_for(75), "absent");
  EXPECT_EQ(choice_for(86), "sm_80 of k.sm_80.cubin");
  EXPECT_EQ(choice_for(90), "absent");
  EXPECT_THAT(cubinet({"check", "ops.cubinet", "--gpu=A100", "--gpu=H100"}), ExitsWith(0));
}

TEST_F(Prebuilt, IsJudgedByTheDriverThatItsOwnToolkitNeeds) {
  configure({cubin("80", "12.4")});
  ASSERT_THAT(build({"A100@535"}), ExitsWith(0));
  EXPECT_EQ(choice_for(80, "535"), "sm_80 of k.sm_80.cubin");

  configure({cubin("80", "13.0") + "\noptional = true"});
  const Outcome refused = build({"A100@535"});
  EXPECT_THAT(refused, ExitsWith(1));
  EXPECT_THAT(refused.err, AllOf(HasSubstr("CB0310"), HasSubstr("from a CUDA 13 toolkit")));
  configure({cubin("80", "13.0")});
  EXPECT_THAT(build({"A100@535"}).err,
              AllOf(HasSubstr("help: upgrade the driver"), testing::Not(HasSubstr("optional"))));
  EXPECT_THAT(build({"H100"}).err, HasSubstr("`optional = true`"));

  configure({source(), cubin("80", "13.0")});
  const Outcome passed_over = build({"A100@535"}, {"cubinet.toml", "--nvcc", nvcc("12.4")});
  ASSERT_THAT(passed_over, ExitsWith(0));
  EXPECT_THAT(passed_over.err, HasSubstr("warning[CB0312]"));
  EXPECT_EQ(choice_for(80, "535"), "sm_80 of k.cu");
}

TEST_F(Prebuilt, WarnsOfAPoolThatItMayNotServe) {
  const Outcome outcome = build({"sm_87"}, {cubin("80")});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("CB0308"), HasSubstr("Tegra")));
}

TEST_F(Prebuilt, ServesOnlyPoolsWithItsDeclaredSharedMemory) {
  configure({cubin("80") + "\nshared_memory = '128 KiB'"});
  EXPECT_THAT(build({"A100", "L4"}).err, HasSubstr("more than sm_89 gives a block"));
}

TEST_F(Prebuilt, AFatbinKeepsWhatTheFleetNeeds) {
  const std::string file = fatbin({"sm_75", "sm_80", "sm_86", "sm_90", "compute_90"});
  const Outcome outcome = build({"L4"}, {file});
  EXPECT_THAT(outcome.err, HasSubstr("no pool needs sm_75, sm_80 and sm_90 of `k.fatbin`"));
  EXPECT_THAT(targets(), ElementsAre("sm_86", "compute_90"));
  ASSERT_THAT(build({"L4"}, {file, "--ptx=none"}), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("sm_86"));
  ASSERT_THAT(build({"B200"}, {file, "--ptx=none"}), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("compute_90"));
  ASSERT_THAT(build({}, {file, "--arch=80-real;90"}), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("sm_80", "sm_90", "compute_90"));
}

TEST_F(Prebuilt, ADeclaredRequirementNarrowsAFatbinAndMayNotContradictAFile) {
  configure({fatbin({"sm_80", "sm_90", "compute_80"}) + "\nrequires = 'sm_90'\noptional = true"});
  ASSERT_THAT(build({"A100", "H100"}), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("sm_90"));
  EXPECT_EQ(choice_for(80), "absent");

  configure({cubin("80") + "\nrequires = 'sm_90a'", cubin("90") + "\nflags = ['-O3']"});
  const Outcome outcome = build({"H100"});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("declared to require sm_90a, but is built for sm_80"),
                                 HasSubstr("is prebuilt, so `flags` cannot change it")));
}

TEST_F(Prebuilt, FilesOfOneNameAreVariantsUnlessTheyShareATarget) {
  write("k.ptx", ptx_for("80"));
  const Outcome outcome = build({"A100", "B200"}, {"k.ptx", cubin("80"), cubin("90a")});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("no pool can use `k.sm_90a.cubin`"));
  EXPECT_EQ(choice_for(80), "sm_80 of k.sm_80.cubin");
  EXPECT_EQ(choice_for(100), "compute_80 of k.ptx");

  write("copy/k.cubin", read("k.sm_80.cubin"));
  EXPECT_THAT(build({"A100"}, {"k.sm_80.cubin", "copy/k.cubin"}).err,
              HasSubstr("module `k` has two variants with an image for sm_80"));
  configure({source() + "\nrequires = 'sm_90a'", cubin("90a")});
  EXPECT_THAT(build({"H100"}).err, AllOf(HasSubstr("CB0113"), HasSubstr("what it is built for")));
}

TEST_F(Prebuilt, MustAgreeWithASourceOnParametersAndLinkage) {
  configure({source("extern \"C\" __global__ void k(int* p, int n)"), cubin("80")});
  EXPECT_THAT(build({"A100"}).err, AllOf(HasSubstr("error[CB0405]"), HasSubstr("(8, 4) bytes"),
                                         Not(HasSubstr("`void*`"))));
  source("__global__ void k(int* p)");
  EXPECT_THAT(build({"A100"}).err, AllOf(HasSubstr("error[CB0405]"), HasSubstr("extern \"C\"")));

  write("k.ptx", replace_all(ptx_for("90"), " k(", " _Z1kPf("));
  configure({"k.cu", "k.ptx"});
  EXPECT_THAT(build({"H100"}).err, AllOf(HasSubstr("`k(float*)`"), HasSubstr("`k(int*)`")));
}

}  // namespace
}  // namespace cubinet::test
