#include "core/verdict.h"

#include <gtest/gtest.h>

namespace cubinet {
namespace {

using enum Verdict;

VerdictSum sum_of(std::initializer_list<Verdict> modules) {
  VerdictSum sum;
  for (const Verdict module : modules) sum.add(module);
  return sum;
}

Module module_for(const char* target, const char* requirement = "") {
  const Image image{.traits = {parse_target(target).value(), {12, 9}, {8, 8}},
                    .kernels = {{.symbol = "k"}}};
  return {.variants = {{.requirement = parse_target(requirement), .images = {image}}}};
}

TEST(VerdictSum, IsItsWorstModulesVerdictInAnyOrder) {
  EXPECT_EQ(sum_of({}).total(), native);
  EXPECT_EQ(sum_of({native, jit}).total(), jit);
  EXPECT_EQ(sum_of({unknown, jit, native}).total(), unknown);
}

TEST(VerdictSum, FailsOnlyIfEveryModuleDoes) {
  EXPECT_EQ(sum_of({fails, fails}).total(), fails);
  EXPECT_EQ(sum_of({fails, native}).total(), partial);
  EXPECT_EQ(sum_of({unknown, fails}).total(), partial);
}

TEST(VerdictSum, NeverHidesAStubBehindAFailure) {
  EXPECT_EQ(sum_of({fails, stub, native}).total(), stub);
}

TEST(VerdictSum, UnreadableBytesSpoilAPassAndSoftenNoFailure) {
  for (const auto& [module, total] : {std::pair(native, unknown), {fails, fails}}) {
    VerdictSum sum = sum_of({module});
    sum.add_unreadable();
    EXPECT_EQ(sum.total(), total);
  }
}

TEST(ModuleVerdict, IsThatOfTheImageThatTheLoaderTriesFirst) {
  EXPECT_EQ(verdict_of(module_for("sm_80"), {86}), native);
  EXPECT_EQ(verdict_of(module_for("compute_80"), {90}), jit);
  EXPECT_EQ(verdict_of(module_for("sm_80"), {87}), unknown);
  EXPECT_EQ(verdict_of(module_for("sm_80"), {90}), fails);
}

TEST(ModuleVerdict, IsEmptyForADeclaredGapAndForAModuleWithoutKernels) {
  Module module = module_for("sm_90a", "sm_90a");
  EXPECT_EQ(verdict_of(module, {80}), fails);
  module.optional = true;
  EXPECT_EQ(verdict_of(module, {80}), std::nullopt);
  EXPECT_EQ(verdict_of(module, {90}), native);
  module.variants[0].images[0].kernels.clear();
  EXPECT_EQ(verdict_of(module, {90}), std::nullopt);
  EXPECT_FALSE(may_run(std::nullopt));
}

TEST(VerdictNames, ReadBackAsTheyAreWritten) {
  for (const Verdict verdict : {native, jit, unknown, partial, stub, fails})
    EXPECT_EQ(parse_verdict(to_string(verdict)), verdict);
  EXPECT_EQ(to_string(partial), "partial");
  EXPECT_EQ(parse_verdict("Native"), std::nullopt);
}

}  // namespace
}  // namespace cubinet
