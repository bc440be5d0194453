#include <cubinet/cubinet.h>

#include "sharding.h"
#include "simulator.h"

namespace cubinet::test {
namespace {

class Toolkits : public Sharding {
 protected:
  void use(const char* toolkit, const Arguments& gpus) {
    arguments = {"k.cu", "--nvcc", nvcc(toolkit)};
    for (const std::string& gpu : gpus) arguments = arguments + Arguments{"--gpu", gpu};
    arguments = arguments + Arguments{"--", no_runtime};
  }

  std::string whole(const char* toolkit, const Arguments& gpus) {
    use(toolkit, gpus);
    const std::string name = fmt::format("cuda{}.cubinet", toolkit);
    EXPECT_THAT(build_on(toolkit, name), ExitsWith(0));
    return name;
  }

  // Each image that the real loader gives the simulated driver.
  Arguments offered(int sm, int cuda) const {
    sim::configure({.gpus = {{sm}}, .cuda = cuda});
    CUcontext context = nullptr;
    EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
    EXPECT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
    cubinet_bundle* bundle = nullptr;
    EXPECT_EQ(cubinet_bundle_open_file(path("ops.cubinet").c_str(), &bundle), CUBINET_OK);
    const cubinet_choice* choice = nullptr;
    const bool loaded =
        cubinet_kernel_load(cubinet_bundle_kernel(bundle, 0), nullptr, &choice) == CUBINET_OK;
    cubinet_bundle_close(bundle);
    EXPECT_EQ(sim::calls("cuLibraryLoadData"), loaded ? 1 : 0);
    Arguments targets;
    for (const sim::Load& load : sim::loads()) {
      EXPECT_EQ(load.result, CUDA_SUCCESS);
      targets.push_back(load.target);
    }
    return targets;
  }
};

TEST_F(Toolkits, TheLoaderOffersNoImageToADriverTooOldForIt) {
  const std::string old = whole("12.9", {"V100@535", "A100@535"});
  use("13.2", {"A100@580", "sm_86@580", "H100@580"});
  const Arguments recent = shards(2);
  ASSERT_THAT(merge({old, recent[0], recent[1]}), ExitsWith(0));

  EXPECT_THAT(offered(70, 12020), ElementsAre("sm_70"));
  EXPECT_THAT(offered(70, 13000), ElementsAre("sm_70"));
  EXPECT_THAT(offered(80, 12020), ElementsAre("sm_80"));
  EXPECT_THAT(offered(86, 12020), ElementsAre("sm_80"));
  EXPECT_THAT(offered(86, 13000), ElementsAre("sm_86"));
  EXPECT_THAT(offered(90, 13000), ElementsAre("sm_90"));
  EXPECT_THAT(offered(90, 12020), ElementsAre());

  EXPECT_THAT(cubinet({"check", "ops.cubinet", "--gpu", "V100@535", "--gpu", "sm_86@535", "--gpu",
                       "H100@580"}),
              ExitsWith(0));
  EXPECT_THAT(cubinet({"check", "ops.cubinet", "--gpu", "H100@535"}), ExitsWith(1));

  const formats::BundleFile merged(path("ops.cubinet"));
  EXPECT_EQ(merged.manifest().name, "ops");
  EXPECT_EQ(merged.manifest().pools.size(), 5);
  EXPECT_THAT(std::string(merged.view().head().manifest_json),
              AllOf(HasSubstr("\"least_driver\":525"), HasSubstr("\"least_driver\":580")));
  EXPECT_THAT(merged.manifest().modules[0].variants[0].toolkit, testing::StartsWith("13.2"));
  const std::string bytes = read("ops.cubinet");
  ASSERT_THAT(merge({recent[1], recent[0], old}), ExitsWith(0));
  EXPECT_TRUE(read("ops.cubinet") == bytes);

  fs::remove(path("ops.cubinet"));
  expect_refusal({old, recent[0]}, "CB0601", "shard 2 of 2 is missing");
}

TEST_F(Toolkits, RefusesOtherSourcesOtherParametersAndOneBuildTwice) {
  const std::string old = whole("12.9", {"V100"});
  expect_refusal({old, old}, "CB0603", "the same toolkit, fleet and targets");

  checkout["k.cu"] = "extern \"C\" __attribute__((global)) void k(int*, int) {}\n";
  expect_refusal({old, whole("13.2", {"H100"}), "--allow-other-sources"}, "CB0405", "(8, 4) bytes");

  checkout["k.cu"] = kernel_storing("2");
  const std::string recent = whole("13.2", {"H100"});
  expect_refusal({old, recent}, "CB0603", "the text or the headers of `k.cu`");
  EXPECT_THAT(merge({old, recent, "--allow-other-sources"}), ExitsWith(0));
}

TEST_F(Toolkits, RefusesCppKernelsOfOtherTypesAndSourcesThatMovedAndChanged) {
  checkout["k.cu"] = "__attribute__((global)) void k(REAL*) {}\n";
  const auto build = [&](const char* source, const char* gpu, const char* macro) {
    arguments = {source, "--gpu", gpu, "--ptx", "none", "--", no_runtime, macro};
    EXPECT_THAT(build_on("machine", gpu), ExitsWith(0));
    return std::string(gpu);
  };
  const std::string narrow = build("k.cu", "A100", "-DREAL=float");
  const std::string wide = build("k.cu", "H100", "-DREAL=double");
  expect_refusal({narrow, wide}, "CB0405", "`k(double*)`");
  EXPECT_THAT(merge({narrow, wide}).err, HasSubstr("built with other macros"));

  checkout["moved.cu"] = "__attribute__((global)) void k(REAL* x) { *x = 1; }\n";
  checkout["cubinet.toml"] = "[bundle]\nname = 'ops'\narchitectures = '75-real'\nflags = ['" +
                             std::string(no_runtime) +
                             "', '-DREAL=float']\n[[module]]\nname = 'k'\nsource = 'moved.cu'\n";
  arguments = {"cubinet.toml"};
  ASSERT_THAT(build_on("machine", "moved"), ExitsWith(0));
  expect_refusal({narrow, "moved"}, "CB0603", "the text or the headers");
}

}  // namespace
}  // namespace cubinet::test
