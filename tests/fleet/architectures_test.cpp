#include "fleet/fleet.h"
#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string targets_in(std::string_view list) {
  std::vector<std::string> names;
  for (const Target& target : fleet::parse_architectures(list).targets)
    names.push_back(to_string(target));
  return join(names, " ");
}

std::string list_refusal(std::string_view list) {
  return test::error_from([&] { fleet::parse_architectures(list); });
}

TEST(Architectures, CMakeNumberMeansCubinAndPtx) {
  EXPECT_EQ(targets_in("75-virtual;80-real;90a;100f-real"),
            "sm_80 sm_90a sm_100f compute_75 compute_90a");
}

TEST(Architectures, PyTorchNumberMeansCubinAlone) {
  EXPECT_EQ(targets_in("8.0 8.6+PTX;9.0a"), "sm_80 sm_86 sm_90a compute_86");
  EXPECT_EQ(targets_in("Ampere;Ampere+Tegra"), "sm_80 sm_86 sm_87 compute_86");
}

TEST(Architectures, MixedSpellingsAreUnderstood) {
  EXPECT_EQ(targets_in("sm_8.6"), "sm_86");
  EXPECT_EQ(targets_in("86+PTX"), "sm_86 compute_86");
  EXPECT_EQ(targets_in("80,90"), "sm_80 sm_90 compute_80 compute_90");
  EXPECT_EQ(targets_in("sm_80 compute_90 SM_80"), "sm_80 compute_90");
}

TEST(Architectures, NvccOptionsMeanWhatTheyMeanToNvcc) {
  EXPECT_EQ(targets_in("-arch=sm_80"), "sm_80 compute_80");
  EXPECT_EQ(targets_in("-arch compute_80"), "compute_80");
  EXPECT_EQ(targets_in("-arch=sm_90a"), "sm_90a compute_90 compute_90a");
  EXPECT_EQ(targets_in("-gencode arch=compute_80,code=[sm_80,compute_80] "
                       R"(--generate-code=arch=compute_90,code=\"sm_90\")"),
            "sm_80 sm_90 compute_80");
  EXPECT_EQ(targets_in("-gencode=arch=compute_100f,code=sm_103"), "sm_103f");
}

TEST(Architectures, WhatCannotBeKeptExactlyIsWarnedOf) {
  EXPECT_EQ(targets_in("-arch=compute_80 -code=sm_80,sm_86"), "sm_80 sm_86");
  EXPECT_THAT(
      fleet::parse_architectures("-arch=compute_80 -code=sm_80,sm_86").diagnostics.at(0).problem,
      HasSubstr("not from compute_80"));
  EXPECT_THAT(fleet::parse_architectures("-arch=sm_80 -arch=sm_90").diagnostics.at(0).problem,
              HasSubstr("sm_80 is dropped"));
}

TEST(Architectures, GiveOnePoolForEachComputeCapability) {
  const fleet::Fleet fleet = fleet::parse_architectures("90a;80;90-real");
  ASSERT_EQ(fleet.pools.size(), 2);
  EXPECT_EQ(fleet.pools[0].name, "sm_80");
  EXPECT_EQ(fleet.pools[1].name, "sm_90");
}

TEST(Architectures, SuffixesThatDoNotExistGetTheNearestThatDo) {
  EXPECT_THAT(list_refusal("sm_89a;sm_90f"),
              AllOf(HasSubstr("sm_89a does not exist"), HasSubstr("did you mean `sm_89`?"),
                    HasSubstr("sm_90f does not exist"), HasSubstr("`sm_90a` or `sm_90`")));
}

TEST(Architectures, NativeAsksForAFleet) {
  EXPECT_THAT(list_refusal("native"), HasSubstr("fleet file"));
  EXPECT_THAT(list_refusal("-arch=native"), HasSubstr("fleet file"));
}

TEST(Architectures, NothingIsSkippedInSilence) {
  const std::pair<const char*, const char*> cases[] = {
      {" ; ", "is empty"},
      {"OFF", "`OFF` is not an architecture"},
      {"80;A100", "--gpu A100"},
      {"80-reel", "`80-reel`"},
      {"8.60", "`8.60`"},
      {"all;80", "cannot be combined"},
      {"lto_80", "input to a link"},
      {"80 -arch", "lacks its value"},
      {"-gencode arch=compute_80 -gencode arch=compute_90,code=sm_90", "needs a `code=`"},
      {"-gencode arch=compute_90,code=sm_80", "cannot be compiled from"},
      {"-code=sm_80", "needs an `arch`"}};
  for (const auto& [list, cause] : cases) EXPECT_THAT(list_refusal(list), HasSubstr(cause)) << list;
}

}  // namespace
}  // namespace cubinet
