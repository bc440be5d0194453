
#include <algorithm>

#include "compile/cache/statistics.h"
#include "sharding.h"

namespace cubinet::test {
namespace {

// Names its kernel as CUB does, and has the names that nvcc makes from the folder.
constexpr const char* awkward_source = R"(
template <int... Targets> __attribute__((global)) void listed(int* p) { *p = __CUDA_ARCH__; }
template __attribute__((global)) void listed<__CUDA_ARCH_LIST__>(int*);
namespace { __attribute__((global)) void hidden(const char** p) { *p = __FILE__; } }
void* keep() { return (void*)hidden; }
)";

TEST_F(Sharding, SplitsOneSourceWithSevenTargetsAndMergesInAnyOrder) {
  checkout["k.cu"] = awkward_source;
  arguments = {"k.cu"};
  for (const char* sm : {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"})
    arguments = arguments + Arguments{"--gpu", sm};
  arguments = arguments + Arguments{"--", no_runtime, "-lineinfo"};
  Arguments inputs = shards(3);
  std::vector<uint64_t> runs;
  for (const char* machine : {"machine1", "machine2", "machine3"})
    runs.push_back(compile::read_counters(cache_path() / machine / "counters")["stage run: cicc"]);
  EXPECT_THAT(runs, ElementsAre(3, 2, 2));

  expect_as_one_build(inputs);
  EXPECT_THAT(read("ops.cubinet"), HasSubstr("listed<750, 800, 860, 890, 900, 1000, 1200>"));
  while (std::ranges::next_permutation(inputs).found) {
    ASSERT_THAT(merge(inputs), ExitsWith(0));
    EXPECT_TRUE(read("ops.cubinet") == read("whole/ops.cubinet"));
  }
}

TEST_F(Sharding, MergesVariantsLaunchNeedsAndShardsThatHadNoWork) {
  checkout["hopper.cu"] = kernel_storing("2");
  checkout["k.cu"] += "#if __CUDA_ARCH__ >= 900\n" + kernel_storing("3", "late") + "#endif\n";
  configure(R"([[module]]
name = "m"
source = "k.cu"
kernels.late.block = [64, 1, 1]
[[module]]
name = "m"
source = "hopper.cu"
requires = "sm_90a"
)");
  const Arguments inputs = shards(5);
  expect_as_one_build(inputs);
  EXPECT_TRUE(images_of(formats::BundleFile(path("5-of-5"), Shards::accept).manifest()).empty());
  EXPECT_THAT(merge(inputs).err, HasSubstr("on pool `old` (sm_80), module `m` lacks `late`"));
}

TEST_F(Sharding, GivesTheSameBytesWithTheOldestToolkitAndPtxThatHasNoCubin) {
  checkout["k.cu"] = awkward_source;
  arguments = {"k.cu",        "--gpu",  "V100",       "--gpu", "sm_120",
               "--allow-jit", "--nvcc", nvcc("12.0"), "--",    no_runtime};
  expect_as_one_build(shards(2));
  const formats::BundleFile last(path("2-of-2"), Shards::accept);
  ASSERT_EQ(images_of(last.manifest()).size(), 1);
  EXPECT_EQ(images_of(last.manifest())[0]->traits.target.kind, ImageKind::ptx);
  EXPECT_EQ(images_of(last.manifest())[0]->kernels.size(), 2);
}

TEST_F(Sharding, GivesTheSameBytesInCompactStorageWhereABaseIsInAnotherShard) {
  arguments = {"k.cu",      "--gpu",   "sm_80",       "--gpu", "sm_86",
               "--storage", "compact", "--lower-ptx", "--",    no_runtime};
  expect_as_one_build(shards(2));
  const formats::BundleFile merged(path("ops.cubinet"));
  EXPECT_EQ(merged.storage(), Storage::compact);
  EXPECT_EQ(merged.view().base_of(*merged.view().images()[0]), merged.view().images()[1]);
}

TEST_F(Sharding, GivesTheSameBytesInFastMode) {
  arguments = {"k.cu", "--gpu", "sm_80", "--gpu", "sm_86", "--mode", "fast", "--", no_runtime};
  expect_as_one_build(shards(2));
  EXPECT_EQ(
      compile::read_counters(
          cache_path() / "one machine/counters")["fast mode: not pruned: a slice would not pay"],
      1);
}

TEST_F(Sharding, KeepsTheImagesOfPlainNvccTogether) {
  expects_plain_nvcc = true;
  checkout["k.cu"] = awkward_source;
  arguments.emplace_back("--source-in-ptx");
  const Arguments inputs = shards(2);
  ASSERT_THAT(merge(inputs), ExitsWith(0));
  const formats::BundleFile merged(path("ops.cubinet"));
  const std::vector<const Image*> images = images_of(merged.manifest());
  ASSERT_EQ(images.size(), 2);
  ASSERT_EQ(images[0]->kernels.size(), 2);
  for (const Kernel& kernel : images[0]->kernels)
    EXPECT_TRUE(images[1]->find_kernel(kernel.symbol));
  EXPECT_EQ(images_of(formats::BundleFile(path("2-of-2"), Shards::accept).manifest()).size(), 2);
}

TEST_F(Sharding, ShardsAndAWholeBuildShareACacheWithoutMixingTheirResults) {
  ASSERT_THAT(build_on("here", "1", {"--shard", "1/2"}), ExitsWith(0));
  ASSERT_THAT(build_on("here", "2", {"--shard", "2/2"}), ExitsWith(0));
  ASSERT_THAT(build_on("here", "whole/ops.cubinet"), ExitsWith(0));
  ASSERT_THAT(merge({"1", "2"}), ExitsWith(0));
  EXPECT_TRUE(read("ops.cubinet") == read("whole/ops.cubinet"));
  EXPECT_EQ(compile::read_counters(cache_path() / "here/counters")["stage run: cicc"], 2);
}

TEST_F(Sharding, MergeWritesTheHeaderAndTheFindingsOfOneBuild) {
  checkout["args.h"] = "struct Args { float* data; int count; };\n";
  checkout["k.cu"] = R"(#include "args.h"
__global__ void fill(Args a) {
#if __CUDA_ARCH__ >= 900
  a.data[0] = a.count;
#endif
})";
  arguments.resize(arguments.size() - 2);
  const Outcome whole = build_on("one machine", "whole/ops.cubinet", {"--header", "ops.h"});
  const Outcome merged = merge(shards(3, {"--scan"}) + Arguments{"--header", "ops.h"});
  ASSERT_THAT(merged, ExitsWith(0));
  EXPECT_THAT(whole.err, HasSubstr("CB0453"));
  EXPECT_THAT(merged.err, AllOf(HasSubstr("CB0453"), HasSubstr("--> k.cu:2")));
  EXPECT_THAT(read("ops.h"), HasSubstr("Args"));
  EXPECT_EQ(read("ops.h"), read("one machine/ops.h"));
  EXPECT_TRUE(read("ops.cubinet") == read("whole/ops.cubinet"));
}

TEST_F(Sharding, ADepfileNamesTheSourcesThatOnlyOtherShardsCompile) {
  checkout["k.cu"] = "#include \"value.h\"\n" + kernel_storing("1");
  checkout["value.h"] = "";
  shard(3, 3, {"--depfile", "out.d"});
  EXPECT_THAT(read("machine3/out.d"), AllOf(HasSubstr("k.cu"), HasSubstr("value.h")));
}

}  // namespace
}  // namespace cubinet::test
