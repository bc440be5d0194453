#include "core/selection.h"

#include <gmock/gmock.h>

namespace cubinet {
namespace {

using testing::ElementsAre;

Variant variant(std::string_view requirement, std::initializer_list<const char*> targets,
                const LaunchNeeds& launch = {}) {
  Variant result{.requirement = parse_target(requirement)};
  for (const char* name : targets)
    result.images.push_back({.traits = {parse_target(name).value(), {12, 9}, {8, 8}},
                             .kernels = {{.symbol = "k", .launch = launch}}});
  return result;
}

std::vector<std::string> order(const Module& module, const Device& device) {
  std::vector<std::string> names;
  for (const Candidate& candidate : rank_images(module, "k", device))
    if (candidate.judgement.fit != Fit::no)
      names.push_back(to_string(candidate.image->traits.target));
  return names;
}

TEST(Selection, PrefersACubinToNearerPtxAndThenTheNearestTarget) {
  const Module module{
      .variants = {variant("", {"compute_75", "compute_89", "sm_80", "sm_86", "sm_90"})}};
  EXPECT_THAT(order(module, {89}), ElementsAre("sm_86", "sm_80", "compute_89", "compute_75"));
}

TEST(Selection, PrefersTheMostSpecificVariantEvenAsPtx) {
  const Module module{.variants = {variant("", {"sm_103"}), variant("sm_90", {"compute_90"}),
                                   variant("sm_100f", {"sm_100f"}),
                                   variant("sm_103a", {"sm_103a"})}};
  EXPECT_THAT(order(module, {103}), ElementsAre("sm_103a", "sm_100f", "compute_90", "sm_103"));
}

TEST(Selection, PrefersTheNarrowerSuffixAtEqualSm) {
  EXPECT_THAT(order({.variants = {variant("", {"sm_90", "sm_90a"})}}, {90}),
              ElementsAre("sm_90a", "sm_90"));
}

TEST(Selection, PrefersCertainPtxToAnUncertainCubin) {
  EXPECT_THAT(order({.variants = {variant("", {"sm_80", "compute_80"})}}, {87}),
              ElementsAre("compute_80", "sm_80"));
}

TEST(Selection, PassesOverAVariantWhoseLaunchNeedsTheGpuCannotMeet) {
  const Module module{.variants = {variant("", {"compute_75"}),
                                   variant("sm_80", {"sm_80"}, {.shared_memory = 128 * 1024}),
                                   variant("sm_86", {"sm_86"}, {.cluster = {2, 1, 1}})}};
  EXPECT_THAT(order(module, {80}), ElementsAre("sm_80", "compute_75"));
  EXPECT_THAT(order(module, {86}), ElementsAre("compute_75"));
}

TEST(Selection, KeepsAKernelWithTheOthersOfItsVariant) {
  Module module{.variants = {variant("", {"sm_89"}), variant("sm_80", {"sm_80"})}};
  module.variants[1].images[0].kernels.push_back(
      {.symbol = "roomy", .launch = {.shared_memory = 128 * 1024}});
  EXPECT_THAT(order(module, {89}), ElementsAre("sm_89", "sm_80"));
  EXPECT_THAT(order(module, {.sm = 89, .shared_memory = 128 * 1024}),
              ElementsAre("sm_80", "sm_89"));
}

TEST(Selection, OffersNoOtherImageOfAVariantWhoseBestLacksTheKernel) {
  Module module{.variants = {variant("", {"sm_90", "compute_80"})}};
  module.variants[0].images[0].kernels.clear();
  EXPECT_THAT(order(module, {90}), testing::IsEmpty());
  EXPECT_THAT(order(module, {89}), ElementsAre("compute_80"));
}

TEST(Selection, OffersNoImageThatLacksTheKernel) {
  EXPECT_TRUE(rank_images({.variants = {variant("", {"sm_80"})}}, "other", {80}).empty());
}

TEST(Selection, OnlyAnOptionalModuleHasDeclaredGaps) {
  Module module{.variants = {variant("sm_90a", {"sm_90a"})}};
  EXPECT_FALSE(is_declared_gap(module, 80));
  module.optional = true;
  EXPECT_TRUE(is_declared_gap(module, 80));
  EXPECT_FALSE(is_declared_gap(module, 90));
}

}  // namespace
}  // namespace cubinet
