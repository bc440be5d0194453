#include "bundle/build/shard.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "bundle/manifest/shard_record.h"

namespace cubinet::test {
namespace {

fleet::BundlePlan plan_of(size_t sources, const std::vector<int>& sms) {
  fleet::VariantPlan variant;
  for (const int sm : sms) variant.targets.push_back({.sm = sm});
  variant.targets.push_back({ImageKind::ptx, sms.back()});
  return {.modules = std::vector<fleet::ModulePlan>(sources, {.variants = {variant}})};
}

TEST(Shares, GiveEachPieceToOneShardAndNoShardTwoMoreThanAnother) {
  for (const size_t sources : {1, 2, 7, 10}) {
    for (const uint32_t count : {1, 2, 3, 7, 8, 100}) {
      const fleet::BundlePlan plan = plan_of(sources, {75, 80, 86, 89, 90, 100, 120});
      std::map<std::pair<size_t, std::string>, int> owners;
      std::vector<size_t> loads;
      for (uint32_t index = 1; index <= count; ++index) {
        size_t& load = loads.emplace_back();
        size_t source = 0;
        for (const bundle::Share& share : bundle::shares_of(plan, true, {index, count})) {
          for (const Target& target : share.targets) ++owners[{source, to_string(target)}];
          if (share.scans) ++owners[{source, "scan"}];
          load += std::ranges::count(share.targets, ImageKind::cubin, &Target::kind) +
                  (share.scans ? 1 : 0);
          EXPECT_EQ(std::ranges::count(share.targets, 120, &Target::sm) % 2, 0);
          ++source;
        }
      }
      EXPECT_EQ(owners.size(), sources * 9);
      EXPECT_THAT(owners, testing::Each(testing::Pair(testing::_, 1)));
      EXPECT_LE(std::ranges::max(loads) - std::ranges::min(loads), 1);
    }
  }
}

TEST(Shares, DoNotGiveOneShardTheSameTargetOfEverySource) {
  const std::vector<bundle::Share> shares = bundle::shares_of(plan_of(2, {80, 90}), false, {1, 2});
  EXPECT_NE(shares[0].targets[0], shares[1].targets[0]);
}

TEST(ShardRecord, KeepsItsReleasedKeysAndReadsBackAsItWasWritten) {
  bundle::ShardRecord record{
      {{"the toolkit", "13.0.88"}}, {{"k.cu", "1f"}}, true, {{{"sm_80"}, {"k"}}}};
  EXPECT_EQ(bundle::write_shard_record(record),
            R"({"files":{"k.cu":"1f"},"scanned":true,"settings":{"the toolkit":"13.0.88"},)"
            R"("variants":[{"named_kernels":["k"],"targets":["sm_80"],"views":[]}]})");

  record.variants[0].views = {{{"80", "90a"}, {.kernels = {{.symbol = "_Z1kv"}}}}};
  const bundle::ShardRecord read = bundle::read_shard_record(bundle::write_shard_record(record));
  EXPECT_EQ(read.settings, record.settings);
  const bundle::SharedView& shared = read.variants.at(0).views.at(0);
  EXPECT_THAT(shared.architectures, testing::ElementsAre("80", "90a"));
  EXPECT_EQ(shared.view.kernels.at(0).symbol, "_Z1kv");
}

TEST(ShardRecord, IsRefusedIfAnyPartIsMissing) {
  EXPECT_ANY_THROW(bundle::read_shard_record(R"({"files":{},"scanned":true,"variants":[]})"));
  EXPECT_ANY_THROW(bundle::read_shard_record(""));
}

}  // namespace
}  // namespace cubinet::test
