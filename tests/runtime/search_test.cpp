// Per-pool bundles on a search path.
#include <map>

#include "bundle/ship/bundle_pruning.h"
#include "fixture.h"

namespace cubinet::test {
namespace {

using testing::EndsWith;

class SearchPath : public Runtime {
 protected:
  SearchPath() { split_into(pools, {"A100@535", "A10", "H100@550"}); }

  static void split_into(const fs::path& output, const std::vector<std::string>& gpus) {
    bundle::prune_bundle(formats::BundleFile(OPS_BUNDLE), {fleet::parse_gpus(gpus), output, true});
  }

  cubinet_status search(const char* path, int device = 0, const char* name = "ops") {
    cubinet_bundle_close(bundle);
    return cubinet_bundle_search(name, path, device, &bundle);
  }

  std::string found(const std::string& path, int device = 0) {
    EXPECT_THAT(search(path.c_str(), device), Succeeds());
    return cubinet_bundle_path(bundle);
  }

  // Of the kernels that load.
  std::map<std::string, std::string> choices() const {
    std::map<std::string, std::string> all;
    for (size_t i = 0; cubinet_kernel* each = cubinet_bundle_kernel(bundle, i); ++i)
      if (cubinet_kernel_load(each, nullptr, nullptr) == CUBINET_OK)
        all[std::string(cubinet_kernel_module(each)) + cubinet_kernel_symbol(each)] = choice(each);
    return all;
  }

  TemporaryDirectory folder;
  std::string pools = folder / "pools";
};

TEST_F(SearchPath, EachGpuGetsItsPoolsFileAndTheImagesThatTheWholeBundleGaveIt) {
  const std::pair<int, std::string> cases[] = {
      {80, "ops.A100.cubinet"}, {86, "ops.A10.cubinet"}, {90, "ops.H100.cubinet"}};
  for (const auto& [sm, file] : cases) {
    boot_gpus({sm});
    EXPECT_STREQ(cubinet_bundle_path(bundle), "");
    const auto before = choices();
    EXPECT_THAT(before, Not(IsEmpty()));
    EXPECT_EQ(found(pools), pools + '/' + file);
    EXPECT_EQ(choices(), before);
    EXPECT_THAT(launch_count(), Succeeds());
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(SearchPath, TheDeviceDecidesAndAnyDeviceWantsAFileForAllOfThem) {
  boot_gpus({86, 90});
  write_file(folder / "whole/ops.cubinet", read_file(OPS_BUNDLE));
  const std::string both = pools + ':' + (folder / "whole").string();
  EXPECT_THAT(found(pools, 1), EndsWith("ops.H100.cubinet"));
  EXPECT_THAT(found(both, CUBINET_ANY_DEVICE), EndsWith("whole/ops.cubinet"));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_THAT(search(pools.c_str(), CUBINET_ANY_DEVICE), Succeeds());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("runs only on compute capability")));
  EXPECT_THAT(search(pools.c_str(), 2), FailsWith(CUBINET_ERROR_INVALID_ARGUMENT, says("below 2")));
  EXPECT_THAT(loaded(), IsEmpty());
}

TEST_F(SearchPath, TheBetterFileWinsInAnyFolderAndOfEqualsTheEarlier) {
  boot_gpus({86});
  const std::string older = folder / "older";
  const std::string same = folder / "same";
  split_into(older, {"A100"});
  split_into(same, {"A10"});
  EXPECT_EQ(found(older + ':' + pools), pools + "/ops.A10.cubinet");
  EXPECT_EQ(found(same + ':' + pools), same + "/ops.A10.cubinet");
}

TEST_F(SearchPath, TheVariableServesOnlyWhereNoPathIsGivenAndEmptyEntriesMeanNothing) {
  set_variable("CUBINET_PATH", (":/nonexistent::" + pools).c_str());
  EXPECT_THAT(search(nullptr), Succeeds());
  EXPECT_THAT(search("/nonexistent"), FailsWith(CUBINET_ERROR_NOT_FOUND, says("/nonexistent")));
  const fs::path before = fs::current_path();
  fs::current_path(pools);
  EXPECT_THAT(search(":/nonexistent"), FailsWith(CUBINET_ERROR_NOT_FOUND, says("/nonexistent")));
  EXPECT_THAT(search(""), FailsWith(CUBINET_ERROR_NOT_FOUND, says("CUBINET_PATH")));
  fs::current_path(before);
}

TEST_F(SearchPath, AFailureNamesEachFileAndWhyItDoesNotFit) {
  boot_gpus({75});
  EXPECT_THAT(search(pools.c_str()),
              FailsWith(CUBINET_ERROR_NO_IMAGE,
                        says("GPU 0", "ops.A10.cubinet`: module `basics`: sm_86 machine code",
                             "ops.A100.cubinet", "ops.H100.cubinet", "add sm_75")));
  EXPECT_EQ(bundle, nullptr);

  // A B200 gets PTX, which an old driver cannot compile.
  split_into(folder / "ptx", {"B200@580"});
  boot_gpus({90}, 12000);
  EXPECT_THAT(search((folder / "ptx").c_str()),
              FailsWith(CUBINET_ERROR_PTX_TOO_NEW, says("install driver 550")));
}

TEST_F(SearchPath, ADamagedFileIsNeverPassedOverInSilenceAndAnotherBundleIsNeverTaken) {
  write_file(pools + "/ops.A10.cubinet", "damaged");
  boot_gpus({86});
  EXPECT_THAT(found(pools), EndsWith("ops.A100.cubinet"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("ops.A10.cubinet`: it does not start as a bundle")));
  boot_gpus({75});
  EXPECT_THAT(search(pools.c_str()), FailsWith(CUBINET_ERROR_BAD_BUNDLE, says("ops.A10.cubinet")));

  write_file(pools + "/other.cubinet", read_file(OPS_BUNDLE));
  EXPECT_THAT(search(pools.c_str(), 0, "other"),
              FailsWith(CUBINET_ERROR_NOT_FOUND, says("it is another bundle")));
}

}  // namespace
}  // namespace cubinet::test
