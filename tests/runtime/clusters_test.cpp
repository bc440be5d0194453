// How many blocks run, for each way in which a kernel can declare its block and cluster.
#include "clusters_12_9.cubinet.h"
#include "clusters_13_2.cubinet.h"
#include "clusters_13_5.cubinet.h"
#include "fixture.h"

namespace cubinet::test {
namespace {

constexpr cubinet_dim3 warps{64, 1, 1};

class Clusters : public Runtime {
 protected:
  Clusters() { boot_with(clusters_13_2_cubinet); }

  void boot_with(const cubinet_embedded& embedded, int sm = 90) {
    boot({.gpus = {{sm}, {80}}, .cuda = 13050, .ptxas = RECENT_PTXAS}, embedded);
  }

  // "6x1x1 of 64x1x1 in 2x1x1": the blocks that ran, their threads and their cluster.
  std::string ran(const char* name, const cubinet_launch& request) const {
    if (launch(kernel(name), request) != CUBINET_OK) return cubinet_last_error();
    const auto text = [](const sim::Dim3& size) {
      return std::to_string(size[0]) + 'x' + std::to_string(size[1]) + 'x' +
             std::to_string(size[2]);
    };
    const sim::Launch seen = sim::launches().back();
    return text(seen.grid) + " of " + text(seen.block) + " in " + text(seen.cluster);
  }
};

TEST_F(Clusters, AGridCountsThemOnlyForAKernelWithBlockSize) {
  for (const cubinet_embedded& embedded : {clusters_13_2_cubinet, clusters_13_5_cubinet}) {
    for (const int sm : {90, 100}) {
      boot_with(embedded, sm);
      EXPECT_EQ(ran("both_sizes", {.grid = {3, 5, 1}}), "6x5x1 of 64x1x1 in 2x1x1");
      EXPECT_EQ(ran("both_sizes", {.grid = {4, 1, 1}}), "8x1x1 of 64x1x1 in 2x1x1");
      EXPECT_EQ(ran("block_only", {.grid = {3, 1, 1}}), "3x1x1 of 64x1x1 in 1x1x1");
      EXPECT_EQ(ran("cluster_only", {.grid = {4, 1, 1}, .block = warps}),
                "4x1x1 of 64x1x1 in 2x1x1");
      EXPECT_THAT(ran("cluster_only", {.grid = {3, 1, 1}, .block = warps}),
                  says("not in whole clusters"));
    }
  }
}

TEST_F(Clusters, AGridCountsThemInPtxToo) {
  boot_with(clusters_13_2_cubinet, 120);
  EXPECT_EQ(ran("both_sizes", {.grid = {3, 1, 1}}), "6x1x1 of 64x1x1 in 2x1x1");
  EXPECT_EQ(sim::launches().at(0).target, "compute_90");
}

// That toolkit takes the attribute, but does not write `.blocksareclusters`.
TEST_F(Clusters, AGridCountsBlocksWhenCuda12CompiledTheBlockSize) {
  for (const int sm : {90, 100, 120}) {
    boot_with(clusters_12_9_cubinet, sm);
    EXPECT_EQ(ran("both_sizes", {.grid = {4, 1, 1}}), "4x1x1 of 64x1x1 in 2x1x1");
    EXPECT_EQ(ran("both_sizes", {.work = {41, 1, 1}}), "6x1x1 of 64x1x1 in 2x1x1");
  }
}

TEST_F(Clusters, WorkIsCoveredByTheFewestWholeOnes) {
  EXPECT_EQ(ran("both_sizes", {.work = {1, 1, 1}}), "2x1x1 of 64x1x1 in 2x1x1");
  EXPECT_EQ(ran("both_sizes", {.work = {40, 1, 1}}), "4x1x1 of 64x1x1 in 2x1x1");
  EXPECT_EQ(ran("both_sizes", {.work = {41, 1, 1}}), "6x1x1 of 64x1x1 in 2x1x1");
  EXPECT_EQ(ran("block_only", {.work = {41, 1, 1}}), "5x1x1 of 64x1x1 in 1x1x1");
}

TEST_F(Clusters, OneWorkServesVariantsWhoseGridsCountDifferentThings) {
  for (const auto& [device, counts_clusters, blocks] :
       {std::tuple(0, 1, "4x6x2 of 32x2x1 in 2x3x1"), {1, 0, "3x4x2 of 16x16x1 in 1x1x1"}}) {
    use_device(device);
    EXPECT_EQ(ran("tiles", {.work = {48, 64, 2}}), blocks);
    const cubinet_choice* chosen = nullptr;
    ASSERT_THAT(cubinet_kernel_load(tiles(), nullptr, &chosen), Succeeds());
    EXPECT_EQ(chosen->grid_counts_clusters, counts_clusters);
  }
}

TEST_F(Clusters, ABlockOfOneStandsForTheDeclaredBlockAsInCuda) {
  for (const cubinet_dim3& block : {cubinet_dim3{1, 1, 1}, warps})
    EXPECT_EQ(ran("both_sizes", {.grid = {1, 1, 1}, .block = block}), "2x1x1 of 64x1x1 in 2x1x1");
  EXPECT_THAT(ran("both_sizes", {.grid = {1, 1, 1}, .block = {32, 1, 1}}),
              says("needs a block of 64x1x1"));
}

TEST_F(Clusters, TheGridsLimitIsOnItsBlocks) {
  EXPECT_EQ(ran("tiles", {.grid = {1, 21845, 1}}), "2x65535x1 of 32x2x1 in 2x3x1");
  EXPECT_THAT(ran("tiles", {.grid = {1, 21846, 1}}), says("grid of 2x65538x1 blocks is too large"));
  EXPECT_THAT(ran("tiles", {.grid = {0x80000001, 1, 1}}), says("too large"));
}

TEST_F(Clusters, AKernelThatLeavesTheirSizeOpenTakesAnyAndAsksForOne) {
  cubinet_launch request{.grid = {4, 1, 1}, .block = warps};
  EXPECT_THAT(ran("any_cluster", request), says("leaves the size to the launch", "set `cluster`"));
  request.cluster = {4, 1, 1};
  EXPECT_EQ(ran("any_cluster", request), "4x1x1 of 64x1x1 in 4x1x1");
  request.cluster = {1, 1, 1};
  EXPECT_EQ(ran("any_cluster", request), "4x1x1 of 64x1x1 in 1x1x1");

  CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  attribute.value.clusterDim = {2, 1, 1};
  request = {.grid = {4, 1, 1}, .block = warps, .attributes = &attribute, .attribute_count = 1};
  EXPECT_EQ(ran("any_cluster", request), "4x1x1 of 64x1x1 in 2x1x1");
}

TEST_F(Clusters, LaunchEvenIfTheDriverWillNotSayWhetherTheyNeedASize) {
  sim::fail_calls("cuKernelGetAttribute", CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(ran("any_cluster", {.grid = {2, 1, 1}, .block = warps, .cluster = {2, 1, 1}}),
            "2x1x1 of 64x1x1 in 2x1x1");
}

}  // namespace
}  // namespace cubinet::test
