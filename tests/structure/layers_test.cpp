#include "structure/layers.h"

#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Layers, TheSourceTreeKeepsEveryRule) {
  EXPECT_THAT(layer_violations(source_path(".")), IsEmpty());
}

// A small tree that keeps the rules, for each test to break one.
class PlantedViolation : public Workspace {
 protected:
  void SetUp() override {
    write("runtime/core/gpu.h", "namespace cubinet {\n}\n");
    write("tool/util/text.h", "#include \"core/gpu.h\"\nnamespace cubinet::inline util {\n}\n");
    write("tool/compile/codes.h", "namespace cubinet::code {\n}\n");
    write_in("compile", "job.h", "#include \"util/text.h\"");
    write_in("bundle", "build/builder.h", "#include \"compile/job.h\"");
    write_in("bundle", "ship/pack.h", "#include <string>\n// #include \"compile/job.h\"");
    write("tool/cli/main.cpp", "#include \"bundle/ship/pack.h\"\nint main() {}\n");
    ASSERT_THAT(violations(), IsEmpty());
  }

  void write_in(const std::string& folder, const std::string& name, const std::string& head) const {
    write(fs::path("tool") / folder / name, head + "\nnamespace cubinet::" + folder + " {\n}\n");
  }

  std::vector<std::string> violations() const { return layer_violations(path("")); }
};

TEST_F(PlantedViolation, AnIncludeOfALaterFolderIsFoundHoweverItIsWritten) {
  for (const char* line : {"#include \"compile/job.h\"", "#include <compile/job.h>",
                           " #  include\"../compile/job.h\"  // why"}) {
    write_in("toolkit", "nvcc.cpp", line);
    EXPECT_THAT(
        violations(),
        ElementsAre("tool/toolkit/nvcc.cpp includes tool/compile/job.h, from a later folder"))
        << line;
  }
}

TEST_F(PlantedViolation, AnIncludeOfALaterSubfolderIsFound) {
  write_in("bundle", "typed/header.cpp", "#include \"bundle/build/builder.h\"");
  EXPECT_THAT(violations(), ElementsAre("tool/bundle/typed/header.cpp includes "
                                        "tool/bundle/build/builder.h, from a later folder"));
}

TEST_F(PlantedViolation, TheRuntimeMayNotIncludeTheTool) {
  write("runtime/loader/log.cpp", "#include \"util/text.h\"\n");
  EXPECT_THAT(violations(),
              ElementsAre("runtime/loader/log.cpp includes tool/util/text.h, from a later folder"));
}

TEST_F(PlantedViolation, ShippingMayNotReachTheCompilerEvenIndirectly) {
  write_in("bundle", "ship/merge.cpp", "#include \"bundle/build/builder.h\"");
  EXPECT_THAT(violations(), ElementsAre("tool/bundle/ship/merge.cpp includes "
                                        "tool/bundle/build/builder.h includes tool/compile/job.h"));
}

TEST_F(PlantedViolation, ATenthFolderAndASourceInNoFolderAreFound) {
  write_in("misc", "things.h", "");
  write("tool/loose.h", "");
  EXPECT_THAT(violations(),
              ElementsAre("tool/misc is not a known folder", "tool/loose.h is in no folder"));
}

TEST_F(PlantedViolation, AFileOutsideItsFoldersNamespaceIsFound) {
  write("tool/fleet/pool.h", "struct Pool {};\n");
  EXPECT_THAT(violations(), ElementsAre("tool/fleet/pool.h is not in namespace cubinet::fleet"));
  for (const std::string name : {"cubinet", "cubinet::audit", "cubinet::fleets"}) {
    write_in("fleet", "pool.h", "namespace " + name + " {\n}");
    EXPECT_THAT(violations(), ElementsAre("tool/fleet/pool.h opens namespace " + name));
  }
}

}  // namespace
}  // namespace cubinet::test
