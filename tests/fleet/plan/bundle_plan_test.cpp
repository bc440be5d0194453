#include "fleet/plan/bundle_plan.h"
#include "harness/saved_text.h"
#include "planning.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Config : public Workspace {
 protected:
  void SetUp() override {
    write("a.cu", "");
    write("b.cu", "");
    write("fleet.toml",
          "[pools]\nampere.gpu = 'A100'\nada.gpu = 'L4'\nhopper = {gpu = 'H100', driver = 580}\n");
  }

  fleet::BundleConfig config(const std::string& rest,
                             std::optional<fleet::Fleet> fleet = {}) const {
    return fleet::read_bundle_config(
        write("cubinet.toml", "[bundle]\nname = 'ops'\nfleet = 'fleet.toml'\n" + rest),
        std::move(fleet));
  }
  std::string refusal(const std::string& rest) const {
    return error_from([&] { fleet::plan_bundle(config(rest), toolkit("13.0")); });
  }
  // The targets of one optional variant.
  std::string targets(const std::string& keys, const fleet::Fleet& fleet) const {
    const fleet::BundlePlan plan = fleet::plan_bundle(
        config("[[module]]\nsource = 'a.cu'\noptional = true\n" + keys, fleet), toolkit("13.0"));
    return names_of(plan.modules.at(0).variants.at(0).targets);
  }
};

TEST_F(Config, GroupsVariantsAndPutsTheBundlesFlagsFirst) {
  const fleet::BundleConfig read = config(R"(flags = ["-O3"]
cover = "minimal"
ptx = "none"
[[module]]
source = "a.cu"
[[module]]
source = "b.cu"
[[module]]
name = "a"
source = "b.cu"
requires = "sm_90a"
flags = ["-DX"]
)");
  EXPECT_THAT(read.files_read, ElementsAre(path("cubinet.toml"), path("fleet.toml")));
  EXPECT_EQ(read.policy.cover, fleet::Policy::Cover::minimal);
  EXPECT_EQ(read.policy.ptx, fleet::Policy::Ptx::none);
  ASSERT_EQ(read.modules.size(), 2);
  EXPECT_EQ(read.modules[1].name, "b");
  EXPECT_EQ(read.modules[0].variants.at(1).requirement, parse_target("sm_90a"));
  EXPECT_THAT(read.modules[0].variants.at(1).flags, ElementsAre("-O3", "-DX"));
}

TEST_F(Config, ReadsTheSameHoweverItWasSavedOrTyped) {
  const std::string clean = R"([bundle]
name = "ops"
architectures = "90a"
cover = "minimal"
[[module]]
source = "a.cu"
requires = "sm_90a"
flags = ["-DA"]
)";
  std::vector<std::string> forms = saved_forms(clean);
  forms.insert(forms.end(),
               {"# Our kernels\n" + clean, replace_all(clean, "90a", "90A"),
                replace_all(clean, "minimal", "Minimal"), replace_all(clean, "sm_", "SM_"),
                replace_all(clean, "\"90a\"", "\"90a;\""), replace_all(clean, "\"90a\"", "90")});
  for (const std::string& form : forms) {
    SCOPED_TRACE(printable(form));
    const fleet::BundleConfig read = fleet::read_bundle_config(write("cubinet.toml", form));
    EXPECT_EQ(read.name, "ops");
    EXPECT_EQ(read.fleet.pools.at(0).sm, 90);
    EXPECT_EQ(read.policy.cover, fleet::Policy::Cover::minimal);
    EXPECT_EQ(read.modules.at(0).variants.at(0).requirement, parse_target("sm_90a"));
    EXPECT_THAT(read.modules.at(0).variants.at(0).flags, ElementsAre("-DA"));
  }
  EXPECT_THAT(
      error_from([&] { fleet::read_bundle_config(write("c.toml", "Our kernels\n" + clean)); }),
      HasSubstr("start a comment with `#`"));
}

TEST_F(Config, KernelOverridesInheritWhatTheyLeaveOut) {
  const fleet::VariantConfig variant = config(R"([[module]]
source = "a.cu"
block = [16, 8]
tile = 128
shared_memory = "96 KiB"
[module.kernels."ops::small"]
shared_memory = 1_024
)")
                                           .modules.at(0)
                                           .variants.at(0);
  EXPECT_EQ(variant.launch, (LaunchNeeds{{16, 8, 1}, {}, {128, 1, 1}, 96 * 1024}));
  EXPECT_EQ(variant.kernels.at("ops::small"), (LaunchNeeds{{16, 8, 1}, {}, {128, 1, 1}, 1024}));
}

TEST_F(Config, GivenFleetReplacesTheFilesOwnWhichNeedNotExist) {
  fs::remove(path("fleet.toml"));
  const fleet::BundleConfig read =
      config("[[module]]\nsource = 'a.cu'\n", fleet::parse_gpus({"T4"}));
  EXPECT_EQ(read.fleet.pools.at(0).sm, 75);
  EXPECT_THAT(read.files_read, ElementsAre(path("cubinet.toml")));
}

TEST_F(Config, ReportsAllMistakesAtOnce) {
  EXPECT_THAT(refusal(R"(flags = ["-O3", "-arch=sm_80"]
[[module]]
source = "aa.cu"
require = "sm_80"
[[module]]
source = "b.cu"
block = [64, 64]
[[module]]
source = "b.cu"
shared_memory = "lots"
)"),
              AllOf(HasSubstr("`-arch=sm_80` picks targets"), HasSubstr("cubinet.toml:4:17"),
                    HasSubstr("`aa.cu` does not exist"), HasSubstr("did you mean `a.cu`?"),
                    HasSubstr("did you mean `requires`?"), HasSubstr("more than 1024"),
                    HasSubstr("two variants with no requirement"), HasSubstr("\"96 KiB\"")));
}

TEST_F(Config, RefusalsNameTheCause) {
  const std::string module = "[[module]]\nsource = 'a.cu'\n";
  const std::pair<std::string, const char*> cases[] = {
      {"", "has no `module`"},
      {"[module]\nsource = 'a.cu'\n", "double brackets"},
      {"architectures = '80'\n" + module, "both `fleet` and `architectures`"},
      {"flags = '-O3'\n" + module, "must be a list"},
      {"flags = ['-O3'; '-w']\n" + module, "remove the semicolon"},
      {"Flags = ['-O3']\n" + module, "did you mean `flags`?"},
      {"[[Module]]\nsource = 'a.cu'\n", "did you mean `module`?"},
      {"[[module]]\nsource = \"src\\kernel.cu\"\n", "write paths with `/`"},
      {"cover = 'least'\n" + module, "`exact` or `minimal`"},
      {"[[module]]\nsource = '.'\n", "is not a file"},
      {module + "requires = 'sm_89a'\n", "does not exist"},
      {module + "requires = 'sm_80;sm_90'\n", "one target"},
      {module + "block = [1, 0]\n", "from 1 up"},
      {module + "tile = [1, 2, 3, 4]\n", "one to three"},
      {module + "optional = 'yes'\n", "true or false"},
      {module + "[module.kernels.k]\nblok = 1\n", "did you mean `block`?"},
      {module + "requires = 'sm_101'\n" + module + "requires = 11.0\n",
       "two variants that require"}};
  for (const auto& [rest, cause] : cases) EXPECT_THAT(refusal(rest), HasSubstr(cause)) << rest;
  for (const std::string name : {"9ops", "my ops", "a/b"})
    EXPECT_THAT(error_from([&] {
                  fleet::read_bundle_config(write("c.toml", "[bundle]\nname = '" + name + "'\n"));
                }),
                AllOf(HasSubstr("`name` must be"), HasSubstr("no `fleet` or `architectures`")));
}

TEST_F(Config, RefusesFlagsThatOverruleThePlanAndNoOthers) {
  const auto check = [&](const Arguments& flags) {
    return error_from([&] { fleet::make_bundle_config("ops", {path("a.cu")}, flags, {}); });
  };
  for (const Arguments& flags : std::vector<Arguments>{{"-arch", "sm_80"},
                                                       {"-gencode arch=compute_80,code=sm_80"},
                                                       {"--gpu-code=sm_80"},
                                                       {"-o", "x"},
                                                       {"-c"},
                                                       {"-ptx"},
                                                       {"-rdc=true"},
                                                       {"-rdc", "true"},
                                                       {"-dlto"},
                                                       {"--compress-mode=size"},
                                                       {"-Xptxas", "-v,-arch=sm_80"},
                                                       {"--options-file", "f"}})
    EXPECT_THAT(check(flags), HasSubstr("CB0114")) << flags[0];
  EXPECT_EQ(check({"-O3", "-rdc=false", "-rdc", "false", "-Xcompiler", "-c", "-Xptxas=-v",
                   "-ccbin=g++", "-D-arch"}),
            "");
}

TEST_F(Config, ShortFormNeverMakesVariantsOfEqualStems) {
  const fleet::BundleConfig made = fleet::make_bundle_config(
      "3d ops", {path("a.cu"), write("x/k.cu", ""), write("y/k.cu", ""), write("z/y/k.cu", "")}, {},
      {});
  std::vector<std::string> names(made.modules.size());
  std::ranges::transform(made.modules, names.begin(), &fleet::ModuleConfig::name);
  EXPECT_THAT(names, ElementsAre("a", "x_k", "y_k", "y_k_2"));
  EXPECT_EQ(made.name, "_3d_ops");
  EXPECT_THAT(
      error_from([&] { fleet::make_bundle_config("ops", {path("a.cu"), path("./a.cu")}, {}, {}); }),
      HasSubstr("the same source"));
}

TEST_F(Config, VariantIsBuiltForEveryPoolThatMeetsItWithItsOwnPtx) {
  const fleet::Fleet fleet = fleet::parse_gpus({"T4", "L4", "H100"});
  EXPECT_EQ(targets("", fleet), "sm_75 sm_89 sm_90 compute_80 compute_90");
  EXPECT_EQ(targets("requires = 'sm_80'", fleet), "sm_89 sm_90 compute_90");
}

TEST_F(Config, VariantThatRequiresASuffixNeverGetsPlainPtx) {
  for (const fleet::Fleet& fleet : {fleet::parse_gpus({"A100", "H100", "B200", "B300", "RTX 5090"}),
                                    fleet::parse_architectures("80;90;100;103-virtual;120")}) {
    EXPECT_EQ(targets("requires = 'sm_90a'", fleet), "sm_90a");
    EXPECT_EQ(targets("requires = 'sm_100f'", fleet), "sm_100f sm_103f");
  }
}

TEST_F(Config, LaunchNeedsRuleOutPools) {
  const fleet::Fleet fleet = fleet::parse_gpus({"A100", "L4", "H100", "RTX 5090"});
  EXPECT_EQ(targets("shared_memory = '200 KiB'", fleet), "sm_90 compute_90");
  EXPECT_EQ(targets("kernels.k.cluster = 2", fleet), "sm_90 sm_120 compute_100 compute_120");
}

TEST_F(Config, PoolThatNoVariantServesIsAnErrorUnlessDeclared) {
  const std::string module = "[[module]]\nsource = 'a.cu'\nrequires = 'sm_90a'\n";
  EXPECT_THAT(refusal(module),
              AllOf(HasSubstr("serves pool `ampere`"), HasSubstr("serves pool `ada`"),
                    HasSubstr("`a.cu` requires sm_90a")));
  EXPECT_EQ(refusal(module + "optional = true\n"), "");
}

TEST_F(Config, VariantThatNoPoolMeetsIsLeftOutWithANote) {
  const fleet::BundlePlan plan =
      fleet::plan_bundle(config("[[module]]\nsource = 'a.cu'\n[[module]]\nname = "
                                "'a'\nsource = 'b.cu'\nrequires = 'sm_100a'\n"),
                         toolkit("12.4"));
  EXPECT_EQ(plan.modules.at(0).variants.size(), 1);
  EXPECT_THAT(rendered(plan.diagnostics), HasSubstr("no pool can use `b.cu`"));
  EXPECT_EQ(plan.recorded_pools().at(2), (PlannedPool{"hopper", 90, "580"}));
}

TEST_F(Config, ImpossiblePoolIsReportedOnceForAllModules) {
  const fleet::BundleConfig read = config(
      "[[module]]\nsource = 'a.cu'\n[[module]]\nsource = 'b.cu'\n", fleet::parse_gpus({"V100"}));
  const std::string error = error_from([&] { fleet::plan_bundle(read, toolkit("13.0")); });
  EXPECT_THAT(error, HasSubstr("pool `V100`"));
  EXPECT_EQ(error.find("error["), error.rfind("error["));
}

}  // namespace
}  // namespace cubinet::test
