// Policy files and baselines for environments, in `check`, `diff` and `place`.
#include "audit/environment.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Policy : public Environments {
 protected:
  void SetUp() override {
    install_library("torch", {"general"});
    install_library("Flash_Attn", {"from_ampere"});
    write("fleet.toml", "[pools]\nt4 = { gpu = 'T4' }\na100 = { gpu = 'A100' }\n");
  }
  Outcome under(const std::string& rules, const Arguments& command = {"check", "env"}) const {
    Arguments arguments = command;
    arguments.insert(arguments.end(),
                     {"--fleet=fleet.toml", "--policy", write("policy.toml", rules)});
    return cubinet(arguments);
  }
};

TEST_F(Policy, ARuleAllowsAVerdictForOnePackageOnItsPools) {
  const std::string rule = "[[rule]]\npackage = 'flash-attn'\nallow = 'fails'\n";
  EXPECT_THAT(under(rule + "pools = ['t*']"), ExitsWith(0));
  EXPECT_THAT(under(rule + "pools = 'a100'"), ExitsWith(1));
  EXPECT_THAT(under(rule + "[[rule]]\nfile = 'Flash_Attn/_C.so'\ndeny = ['fails']"), ExitsWith(1));
  link("env/mine.so", {"for_hopper"});
  EXPECT_THAT(under(rule), ExitsWith(1));
}

TEST_F(Policy, OnlyAnOptionalPackageLetsAJobBePlacedWhereItFails) {
  const std::string rule = "[[rule]]\npackage = 'flash-attn'\n";
  EXPECT_THAT(under(rule + "allow = 'fails'", {"place", "env"}).out, HasSubstr("Not on `t4`"));
  const std::string optional = rule + "optional = true\nreason = 'we fall back to SDPA'";
  EXPECT_THAT(under(optional, {"place", "env"}).out, testing::ContainsRegex("1 +t4"));
  EXPECT_THAT(under(optional).out, AllOf(HasSubstr("we fall back to SDPA"), HasSubstr("Passed")));
}

TEST_F(Policy, ARuleSetsTheView) {
  install_library("Flash_Attn", {"general", "from_ampere"});
  EXPECT_THAT(under(""), ExitsWith(0));
  EXPECT_THAT(under("[[rule]]\npackage = 'flash*'\nview = 'strict'"), ExitsWith(1));
  EXPECT_THAT(under("[[rule]]\nview = 'consumer'", {"check", "env", "--strict"}), ExitsWith(1));
}

TEST_F(Policy, MistakesAreRefusedWithTheirPlaceAndAnIdleRuleIsNamed) {
  for (const auto& [text, message] :
       {std::pair("allow = 'fails'\npools = ['a10O']", "policy.toml:3"),
        {"allow = 'native'", "`fails`"},
        {"package = 'torch'", "changes nothing"},
        {"alow = 'jit'", "did you mean `allow`"},
        {"allow = 'jit'\ndeny = 'jit'", "both allows and denies"},
        {"view = 'strict'\npools = 't4'", "holds on every pool"},
        {"optional = true\npackage = 'torch'", "needs a `reason`"}}) {
    const Outcome outcome = under(std::string("[[rule]]\n") + text);
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_THAT(under("[[rule]]\npackage = 'troch'\ndeny = 'jit'").out,
              HasSubstr("the rule for `troch` matches no file"));
}

TEST_F(Policy, ABaselineHasALineForAPackagesFileAndOldOnesStillApply) {
  const auto check_with = [&](const Arguments& more) {
    Arguments arguments{"env", "--fleet=fleet.toml"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return check(arguments);
  };
  ASSERT_THAT(check_with({"--write-baseline=short.json"}), ExitsWith(0));
  ASSERT_THAT(check_with({"--write-baseline=long.json", "--strict"}), ExitsWith(0));
  EXPECT_THAT(read("short.json"), AllOf(HasSubstr("_C.so fails"), Not(HasSubstr("from_ampere"))));
  // An earlier release took such a file for guarded.
  write("long.json", replace_all(read("long.json"), "CB0201", "CB0202"));
  for (const char* option : {"--baseline=short.json", "--baseline=long.json"})
    EXPECT_THAT(check_with({option}), ExitsWith(0));
  install_library("other", {"for_hopper"});
  EXPECT_THAT(check_with({"--baseline=short.json"}), ExitsWith(1));
}

class EnvironmentDiff : public Policy {
 protected:
  void SetUp() override {
    Policy::SetUp();
    install_library("Flash_Attn", {"general"});
    fs::copy(path("env"), path("old"), fs::copy_options::recursive);
  }
};

TEST_F(EnvironmentDiff, NamesThePackageAndTakesThePolicyAndTheBaseline) {
  install_library("Flash_Attn", {"from_ampere"});
  const Arguments diff{"diff", "old", "env"};
  EXPECT_THAT(under("", diff).out,
              HasSubstr("error[CB0220]: Flash_Attn 1.0: on t4, nothing runs any more"));
  EXPECT_THAT(under("[[rule]]\npackage = 'torch'\nallow = 'fails'", diff), ExitsWith(1));
  EXPECT_THAT(under("[[rule]]\npackage = 'flash-attn'\nallow = 'fails'", diff), ExitsWith(0));
  ASSERT_THAT(under("", {"check", "env", "--write-baseline=base.json"}), ExitsWith(0));
  EXPECT_THAT(under("", {"diff", "old", "env", "--baseline=base.json"}), ExitsWith(0));
}

TEST_F(EnvironmentDiff, ANewDeadFileIsALossThatAllowPartialDoesNotPass) {
  link("env/mine.so", {"for_hopper"});
  EXPECT_THAT(under("", {"diff", "old", "env", "--allow=partial"}), ExitsWith(1));
  EXPECT_THAT(under("", {"diff", "old", "env", "--allow=fails"}), ExitsWith(0));
}

TEST_F(EnvironmentDiff, APackageMayDropAFileButNotAllItsKernels) {
  link("old/torch/extra.so", {"from_ampere", "skips_a100"});
  install("torch", "1.0", {"torch/_C.so", "torch/extra.so"}, "old");
  EXPECT_THAT(under("", {"diff", "old", "env"}), ExitsWith(0));
  fs::remove(path("env/torch/_C.so"));
  EXPECT_THAT(under("", {"diff", "old", "env"}), ExitsWith(1));
}

TEST_F(EnvironmentDiff, APackageThatIsExcusedIsNotShownAsRunning) {
  link("old/nvidia/libcusparseLt.so.0", {"from_ampere"});
  install("sparse", "0.7", {"nvidia/libcusparseLt.so.0"}, "old");
  link("env/nvidia/libcusparseLt.so.0", {"from_ampere"});
  install("sparse", "0.8", {"nvidia/libcusparseLt.so.0"});
  EXPECT_THAT(under("", {"diff", "old", "env"}).out,
              testing::ContainsRegex(R"(sparse 0.8 \(was 0.7\) +excused +native)"));
}

TEST_F(EnvironmentDiff, TellsALostGpuFromANewerDriver) {
  copy("newer-major-toolkit.so", "env/torch/_C.so");
  const Outcome outcome = cubinet({"diff", "old", "env", "--gpu=T4@535", "--gpu=A100@535",
                                   "--sarif=out.sarif", "--markdown=out.md", "--html=out.html"});
  EXPECT_THAT(outcome, ExitsWith(1));
  for (const std::string& report :
       {outcome.out, read("out.md"), read("out.html"), read("out.sarif")})
    EXPECT_THAT(report,
                AllOf(HasSubstr("on T4, nothing runs any more"),
                      HasSubstr("on A100, the GPU is still supported, but only with driver 580")));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("GPU lost"), HasSubstr("needs driver 580")));
}

}  // namespace
}  // namespace cubinet::test
