#include "util/outputs.h"

#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using Overwriting = Workspace;

TEST_F(Overwriting, AnInputIsRefusedUnderAnyName) {
  write("input", "x");
  fs::create_symlink("input", path("soft"));
  fs::create_hard_link(path("input"), path("hard"));
  for (const char* name : {"input", "./input", "soft", "hard"})
    EXPECT_THAT(error_from([&] { refuse_to_overwrite({path(name)}, {{path("input")}}); }),
                HasSubstr("is an input"));
}

TEST_F(Overwriting, TwoOutputsShareOnlyADevice) {
  EXPECT_THAT(error_from([&] { refuse_to_overwrite({path("new"), path("./new")}, {}); }),
              HasSubstr("for two outputs"));
  EXPECT_NO_THROW(refuse_to_overwrite({"/dev/null", "/dev/null", "", "", path("new")}, {{""}}));
}

TEST_F(Overwriting, TheCallerJudgesWhatElseIsInTheWay) {
  write("input", "x");
  fs::create_symlink("nowhere", path("dangling"));
  const KeptFiles all{.objection = [](const fs::path&) { return "is precious"; }};
  EXPECT_THAT(error_from([&] { refuse_to_overwrite({path("dangling")}, all); }),
              HasSubstr("is precious"));
  EXPECT_NO_THROW(refuse_to_overwrite({path("new")}, all));
}

TEST(FileNamer, GivesNoPathDotFileOrOption) {
  FileNamer namer;
  EXPECT_EQ(namer.name("../../a b\n", "fatbin"), "_._.._a_b_.fatbin");
  EXPECT_EQ(namer.name("-rf", "fatbin"), "_rf.fatbin");
  EXPECT_EQ(namer.name("", "fatbin"), "_.fatbin");
  EXPECT_LT(namer.name(std::string(1000, 'a'), "fatbin").size(), 255);
}

TEST(FileNamer, NeverRepeatsANameEvenIgnoringCase) {
  FileNamer namer;
  EXPECT_EQ(namer.name("gemm", "fatbin"), "gemm.fatbin");
  EXPECT_EQ(namer.name("gemm-2", "fatbin"), "gemm-2.fatbin");
  EXPECT_EQ(namer.name("GEMM", "fatbin"), "GEMM-3.fatbin");
}

}  // namespace
}  // namespace cubinet::test
