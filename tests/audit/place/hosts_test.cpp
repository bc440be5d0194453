// Placement by CPU and forward compatibility, and for Karpenter.
#include "placing.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Hosts : public Placing {
 protected:
  void build(const std::string& cpu) const {
    write("k.s", fmt::format(".data\n.incbin \"{}\"\n", job()));
    make_folders(path("app/" + cpu));
    must_run({"clang", "--target=" + cpu + "-linux-gnu", "-c", "k.s", "-o", "app/" + cpu + "/k.o"});
  }
  Outcome affinity(const std::string& format, const std::string& fleet,
                   const std::string& option = "--deny=stub") const {
    return cubinet({"place", "app", "--fleet", write("fleet", fleet), "--format", format, option});
  }
  static std::string node(const std::string& name, const std::string& labels) {
    return fmt::format(R"({{"metadata": {{"name": "{}", "labels": {{{},
        "nvidia.com/gpu.compute.major": "9", "nvidia.com/gpu.compute.minor": "0",
        "nvidia.com/cuda.driver-version.major": "580"}}}}}})",
                       name, labels);
  }
  static std::string in(const std::string& key, const std::string& values) {
    return fmt::format("{{key: {}, operator: In, values: [{}]}}", key, values);
  }
};

TEST_F(Hosts, TheAffinityRequiresACpuThatTheJobIsBuiltFor) {
  const std::string nodes =
      fmt::format(R"({{"items": [{}, {}]}})", node("xeon", R"("kubernetes.io/arch": "amd64")"),
                  node("grace", R"("kubernetes.io/arch": "arm64")"));
  build("x86_64");
  EXPECT_THAT(affinity("kubernetes", nodes).out,
              AllOf(HasSubstr(in("kubernetes.io/arch", R"("amd64")")), Not(HasSubstr("arm64")),
                    HasSubstr("operator: Gt")));
  EXPECT_THAT(affinity("table", nodes).out, HasSubstr("it is built for x86-64"));
  build("aarch64");
  EXPECT_THAT(affinity("kubernetes", nodes).out, AllOf(HasSubstr("amd64"), HasSubstr("arm64")));
  EXPECT_THAT(affinity("kubernetes", "[pools.any]\ngpu = 'H100'").out,
              HasSubstr(in("kubernetes.io/arch", R"("arm64", "amd64")")));
  fs::rename(path("app/aarch64/k.o"), path("app/aarch64/other.o"));
  EXPECT_THAT(affinity("kubernetes", "[pools.any]\ngpu = 'H100'").err,
              HasSubstr("no one CPU architecture"));
}

TEST_F(Hosts, APoolThatOnlyForwardCompatibilitySetsApartIsLeftOut) {
  build("x86_64");
  const std::string fleet = "[pools]\nnew = { gpu = 'T4', driver = 535, cuda_compat = '12.9' }\n";
  EXPECT_THAT(affinity("kubernetes", fleet).out,
              HasSubstr(in("nvidia.com/cuda.driver-version.major", R"("535")")));
  const Outcome both = affinity("kubernetes", fleet + "old = { gpu = 'T4', driver = 535 }");
  EXPECT_THAT(both, ExitsWith(1));
  EXPECT_THAT(both.err, HasSubstr("has the same labels"));
}

TEST_F(Hosts, KarpenterGetsOnlyLabelsThatItKnowsInOrderOfRank) {
  build("x86_64");
  const Outcome outcome = affinity("karpenter", R"([pools]
big = { gpu = "NVIDIA H100 80GB HBM3", memory = "80G" }
small = { gpu = "A100-SXM4-40GB", memory = "40G" }
large = { gpu = "A100-SXM4-80GB", memory = "79G" }
desk = { gpu = "RTX 4090", memory = "64G" })",
                                   "--memory=48G");
  const std::string name = "karpenter.k8s.aws/instance-gpu-name";
  ASSERT_THAT(outcome.out, AllOf(HasSubstr(in(name, R"("h100")")), HasSubstr("kubernetes.io/arch"),
                                 HasSubstr(R"(gpu-memory, operator: Gt, values: ["49151"])"),
                                 Not(HasSubstr("nvidia.com")), Not(HasSubstr("preferred"))));
  EXPECT_LT(outcome.out.find(in(name, R"("a100")")), outcome.out.find("h100"));
  EXPECT_THAT(outcome.err, HasSubstr("leaves out pool `desk`"));
}

TEST_F(Hosts, KarpenterNeedsALabelWhereOnlyTheDriverDiffers) {
  build("x86_64");
  const auto fleet = [](const std::string& labels) {
    return fmt::format(
        "[pools.new]\ngpu = 'T4'\ndriver = 580\n{}\n"
        "[pools.old]\ngpu = 'T4'\ndriver = 535\n{}\n",
        labels, replace_all(labels, "new", "old"));
  };
  EXPECT_THAT(affinity("karpenter", fleet("")), ExitsWith(1));
  EXPECT_THAT(
      affinity("karpenter", fleet("karpenter_labels = { 'karpenter.sh/nodepool' = 'new' }")).out,
      HasSubstr(in("karpenter.sh/nodepool", R"("new")")));
  EXPECT_THAT(affinity("karpenter", fleet("karpenter_labels = { 'a}, {' = 'new' }")), ExitsWith(2));

  const std::string nodes =
      fmt::format(R"({{"items": [{}, {}]}})", node("a", R"("karpenter.sh/nodepool": "spot")"),
                  node("b", R"("karpenter.sh/nodepool": "reserved")"));
  EXPECT_THAT(affinity("karpenter", nodes).out,
              HasSubstr(in("karpenter.sh/nodepool", R"("reserved", "spot")")));
}

}  // namespace
}  // namespace cubinet::test
