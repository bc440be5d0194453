#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using testing::Not;

using TestEnvironment = Workspace;

Environment developers_settings() {
  return {{"CUBINET_MODE", "mine"},
          {"CUBINET_CACHE_DIR", "mine"},
          {"CUBINET_NOT_INVENTED_YET", "mine"},
          {"NVCC_APPEND_FLAGS", "mine"},
          {"CUDACXX", "mine"},
          {"CUDA_VISIBLE_DEVICES", "mine"},
          {"CPATH", "mine"},
          {"MAKEFLAGS", "mine"},
          {"SCCACHE_BUCKET", "mine"},
          {"LC_ALL", "mine"}};
}

// The next test runs this one with those settings.
TEST_F(TestEnvironment, HasNoneOfTheDevelopersSettings) {
  const std::string of_a_child = must_run({"env"});
  for (const auto& [name, value] : developers_settings()) {
    EXPECT_EQ(std::getenv(name.c_str()), nullptr) << name;
    EXPECT_THAT(of_a_child, Not(HasSubstr(name + '=' + value)));
  }
}

TEST_F(TestEnvironment, IsClearedWhenATestProgramStarts) {
  EXPECT_THAT(must_run({fs::read_symlink("/proc/self/exe"),
                        "--gtest_filter=*.HasNoneOfTheDevelopersSettings", "--gtest_color=no"},
                       developers_settings()),
              HasSubstr("[  PASSED  ] 1 test."));
}

TEST_F(TestEnvironment, TakesWhatATestSets) {
  EXPECT_EQ(must_run({"printenv", "CUBINET_MODE"}, {{"CUBINET_MODE", "fast"}}), "fast\n");
  EXPECT_EQ(must_run({"printenv", "CUBINET_CACHE_DIR"}), cache_path().string() + '\n');
}

}  // namespace
}  // namespace cubinet::test
