#include "fleet/products.h"

#include <span>

#include "fleet/fleet.h"
#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet {
namespace {

using testing::AllOf;
using testing::HasSubstr;

int sm_of(std::string_view name) { return fleet::find_product(name).value_or(fleet::Product{}).sm; }
std::string name_refusal(const std::vector<std::string>& gpus) {
  return test::error_from([&] { fleet::parse_gpus(gpus); });
}

TEST(Products, EveryNameInTheTableGivesItsOwnComputeCapability) {
  const std::string table = read_file(test::source_path("tool/fleet/gpus.tsv"));
  int rows = 0;
  for (const std::string_view line : lines(table)) {
    if (line.starts_with('#') || line.starts_with("name\t")) continue;
    const std::vector<std::string_view> fields = split(line, "\t;");
    for (const std::string_view name : std::span(fields).first(fields.size() - 2))
      EXPECT_EQ(capability_name(sm_of(name)), fields.end()[-2]) << name;
    ++rows;
  }
  EXPECT_GT(rows, 250);
}

TEST(Products, MatchAsPeopleAndToolsSpellThem) {
  const std::pair<const char*, int> cases[] = {{"rtx4090", 89},
                                               {"4090", 89},
                                               {"RTX_3080ti", 86},
                                               {"NVIDIA-A100-SXM4-80GB", 80},
                                               {"NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", 80},
                                               {"NVIDIA H100 80GB HBM3 MIG 3g.40gb", 90},
                                               {"Tesla-T4-SHARED", 75},
                                               {"nvidia-tesla-v100", 70},
                                               {"nvidia-h100-mega-80gb", 90},
                                               {"H100-SXM5-94GB", 90},
                                               {"A100 PCIe", 80},
                                               {"RTX 8000", 75},
                                               {"jetson agx orin", 87}};
  for (const auto& [name, sm] : cases) EXPECT_EQ(sm_of(name), sm) << name;
}

TEST(Products, MatchWholeModelsOnly) {
  EXPECT_EQ(sm_of("A10"), 86);
  EXPECT_EQ(sm_of("A1000"), 86);
  EXPECT_EQ(sm_of("T400"), 75);
  for (const char* name :
       {"", "NVIDIA", "A1", "H10", "RTX", "GTX 4090", "Blackwell", "80GB", "A100X"})
    EXPECT_EQ(sm_of(name), 0) << name;
}

TEST(Products, AmbiguousNameIsRefusedWithEachMeaning) {
  EXPECT_THAT(name_refusal({"RTX 6000"}),
              AllOf(HasSubstr("`Quadro RTX 6000` is sm_75"), HasSubstr("is sm_89")));
}

TEST(Products, UnknownNameGetsSuggestions) {
  EXPECT_THAT(name_refusal({"RTX 4009"}), HasSubstr("did you mean `RTX 4090`"));
}

TEST(Gpus, TakeTargetsAndCapabilitiesToo) {
  for (const char* name : {"sm_86", "SM86", "sm_8.6", "8.6", "86"})
    EXPECT_EQ(fleet::parse_gpus({name}).pools.at(0).gpu, "sm_86") << name;
  EXPECT_EQ(fleet::parse_gpus({"10.0f"}).pools.at(0).target(), parse_target("sm_100f"));
  EXPECT_EQ(fleet::parse_gpus({"sm_140"}).pools.at(0).sm, 140);
}

TEST(Gpus, RepeatsMergeAndDifferentDriversStayApart) {
  const fleet::Fleet fleet = fleet::parse_gpus({"A100@535", "A100@580.65.06", "A100@535", "H100"});
  ASSERT_EQ(fleet.pools.size(), 3);
  EXPECT_EQ(fleet.pools[0].name, "A100@535");
  EXPECT_EQ(fleet.pools[1].driver.branch, 580);
  EXPECT_EQ(fleet.pools[2].name, "H100");
  EXPECT_FALSE(fleet.pools[2].driver.stated());
}

TEST(Gpus, AllMistakesAreReportedAtOnce) {
  EXPECT_THAT(name_refusal({"A101", "H100@12.4", "sm_81", "L4@", "T4,L4"}),
              AllOf(HasSubstr("`A101` is not a GPU"), HasSubstr("came with driver 550"),
                    HasSubstr("`sm_80` or `sm_86`"), HasSubstr("--gpu L4@"),
                    HasSubstr("repeat the option")));
}

}  // namespace
}  // namespace cubinet
