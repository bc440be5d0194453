// How `./dev test NAME` reads its names.
#include "harness/workspace.h"

namespace cubinet::test {
namespace {

class DevTest : public Workspace {
 protected:
  std::string folder_for(const std::string& name) const {
    const std::string script = R"(cd "$0"
      source devtools/messages.bash
      source devtools/components.bash
      test_folder "$1")";
    return must_run({"bash", "-ec", script, source_path("."), name});
  }
};

TEST_F(DevTest, TakesANameOrAnyPathOfTheComponent) {
  for (const char* name : {"fleet", "tests/fleet/", "./tool/fleet", "tool/fleet/gpus.tsv"})
    EXPECT_EQ(folder_for(name), "tests/fleet\n") << name;
  EXPECT_EQ(folder_for(source_path("tool/cli/launcher/main.cpp")), "tests/cli/launcher\n");
  EXPECT_EQ(folder_for("runtime/loader"), "tests/runtime\n");
  EXPECT_EQ(folder_for("cmake-modules/detail"), "tests/cmake\n");
}

TEST_F(DevTest, EveryFolderOfTheToolIsAName) {
  for (const fs::path& folder : list_folder(source_path("tool"))) {
    if (!fs::is_directory(folder)) continue;
    const std::string name = folder.filename();
    EXPECT_EQ(folder_for(name), "tests/" + name + '\n');
  }
}

TEST_F(DevTest, RefusesAnUnknownNameAndListsTheKnownOnes) {
  for (const std::string name : {"flet", "fleet/plna", "data", "..", ""}) {
    const Outcome outcome = run({source_path("dev"), "test", "util", name});
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, testing::AllOf(testing::HasSubstr('`' + name + "` is not a component"),
                                            testing::HasSubstr(" cli/launcher")));
  }
}

}  // namespace
}  // namespace cubinet::test
