// A prebuilt variant through the commands that come around a build.
#include "cli/prebuilt/prebuilding.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Prebuilt, ShardsMergeIntoTheBundleAndHeaderOfOneBuild) {
  const Arguments pools{"A100", "H100"};
  configure({scannable_source(), fatbin({"sm_80", "sm_90", "compute_90"})}, "-O3");
  ASSERT_THAT(build(pools, {"cubinet.toml", "--header=whole.hpp"}), ExitsWith(0));
  EXPECT_THAT(read("whole.hpp"), HasSubstr("inline void k("));
  const std::string whole = read("ops.cubinet");
  const auto build_shard = [&](const std::string& index) {
    ASSERT_THAT(build(pools, {"cubinet.toml", "--scan", "--shard", index + "/3"}), ExitsWith(0));
    fs::rename(path("ops.cubinet"), path(index));
  };
  const Arguments merge{"merge", "1", "2", "3", "-o", "ops.cubinet", "--header=merged.hpp"};
  for (const char* index : {"1", "2", "3"}) build_shard(index);
  ASSERT_THAT(cubinet(merge), ExitsWith(0));
  EXPECT_TRUE(read("ops.cubinet") == whole);
  EXPECT_EQ(read("merged.hpp"), read("whole.hpp"));

  fatbin({"sm_80", "sm_90", "compute_90"}, "12.9");
  build_shard("2");
  EXPECT_THAT(cubinet(merge).err, AllOf(HasSubstr("CB0602"), HasSubstr("of `k.fatbin`")));
}

TEST_F(Prebuilt, BuildsOfTwoToolkitsShareOneCopyAndMustAgreeOnIt) {
  write("k.ptx", ptx_for("90a"));
  configure({source(), cubin("90a", "13.5"), "k.ptx"});
  const auto build_with = [&](const char* toolkit) {
    ASSERT_THAT(build({"H100"}, {"cubinet.toml", "--ptx=none", "--nvcc", nvcc(toolkit)}),
                ExitsWith(0));
    fs::rename(path("ops.cubinet"), path(toolkit));
  };
  const Arguments merge{"merge", "12.9", "13.0", "-o", "ops.cubinet"};
  build_with("12.9");
  build_with("13.0");
  ASSERT_THAT(cubinet(merge), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("sm_90", "sm_90a", "compute_90a", "sm_90"));
  EXPECT_THAT(manifest().modules[0].variants[0].toolkit, testing::StartsWith("13.0"));

  cubin("90a", "12.9");
  build_with("12.9");
  EXPECT_THAT(cubinet(merge).err, AllOf(HasSubstr("CB0603"), HasSubstr("k.sm_90a.cubin")));
}

TEST_F(Prebuilt, IsPrunedPackedAndVerifiedLikeAnyVariant) {
  configure({source(), cubin("80", "12.9"), cubin("90a")});
  ASSERT_THAT(build({"A100", "H100"}, {"cubinet.toml", "--depfile=ops.d"}), ExitsWith(0));
  EXPECT_THAT(read("ops.d"), AllOf(HasSubstr("k.sm_80.cubin"), HasSubstr("k.sm_90a.cubin")));
  fs::rename(path("ops.cubinet"), path("whole.cubinet"));
  ASSERT_THAT(cubinet({"prune", "whole.cubinet", "--gpu=A100", "-o", "ops.cubinet"}), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("sm_80"));
  EXPECT_EQ(choice_for(80), "sm_80 of k.sm_80.cubin");
  EXPECT_THAT(read("ops.cubinet"), HasSubstr(R"("type":"int*")"));  // from the source that went

  ASSERT_THAT(cubinet({"pack", "ops.cubinet", "--version=1.0", "-o", "ops.tar.zst"}), ExitsWith(0));
  EXPECT_THAT(cubinet({"verify", "ops.tar.zst"}), ExitsWith(0));
  EXPECT_THAT(must_run({"tar", "xOf", "ops.tar.zst", "--wildcards", "*.json"}),
              testing::ContainsRegex("\"toolkit\": ?\"12.9\""));
}

TEST_F(Prebuilt, IsNeverOverwrittenByTheBundle) {
  const std::string file = cubin("80");
  const std::string before = read(file);
  EXPECT_THAT(cubinet({"build", file, "--gpu=A100", "-o", file}), ExitsWith(2));
  EXPECT_TRUE(read(file) == before);
}

TEST_F(Prebuilt, TakesItsTypedFunctionFromASourceAndOtherwiseHasNone) {
  write("alone.ptx", replace_all(ptx_for("80"), " k(", " alone("));
  configure({cubin("80"), scannable_source(), "alone.ptx"}, "-O3");
  const Outcome outcome = build({"A100"}, {"cubinet.toml", "--header=ops.hpp"});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("`alone` of module `alone`: it is prebuilt"),
                                 Not(HasSubstr("warning"))));
  EXPECT_THAT(read("ops.hpp"),
              AllOf(HasSubstr("inline void k(const ::cubinet::Launch& launch, int* p)"),
                    HasSubstr("CUBINET_TYPED 1"), Not(HasSubstr("void alone"))));
}

}  // namespace
}  // namespace cubinet::test
