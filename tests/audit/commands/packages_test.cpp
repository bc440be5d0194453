// No file of a package is lost, swapped, hidden or overwritten without a word.
#include "audit/fixture.h"

namespace cubinet::test {
namespace {

class Packages : public Audit {
 protected:
  // Both have the kernel `scale`; on an A100 the first runs and the second does not.
  static constexpr const char* working = "same-major.so";
  static constexpr const char* failing = "higher-minor.so";

  Outcome diff() const { return cubinet({"diff", "old", "new", "--gpu", "A100@580"}); }
};

TEST_F(Packages, ALibraryThatVanishesIsALossButARenamedOneIsNot) {
  copy(working, "old/libkept.so.1");
  copy(working, "new/librenamed.so.2");
  EXPECT_THAT(diff(), ExitsWith(0));
  for (const char* gone : {"full-body.so", working}) {
    copy(gone, "old/libops.so");
    const Outcome outcome = diff();
    EXPECT_THAT(outcome, ExitsWith(1));
    EXPECT_THAT(outcome.out, HasSubstr("`libops.so` is gone"));
  }
  EXPECT_THAT(cubinet({"diff", "old", "new", "--exclude", "libops.so"}), ExitsWith(0));
  EXPECT_THAT(cubinet({"diff", "old", "new", "--allow", "fails"}), ExitsWith(0));
}

TEST_F(Packages, KernelsMayMoveIntoAnotherLibraryAndAreComparedThere) {
  copy(working, "old/libscale.so");
  copy(failing, "other.so");
  copy("full-body.so", "old/libops.so");
  must_run({"ar", "rcS", "both.a", "old/libops.so", "old/libscale.so"});
  write("new/libops.so", read("both.a"));
  EXPECT_THAT(diff(), ExitsWith(0));
  must_run({"ar", "rcS", "worse.a", "old/libops.so", "other.so"});
  write("new/libops.so", read("worse.a"));
  EXPECT_THAT(diff().out, HasSubstr("1 kernel can no longer run"));
}

TEST_F(Packages, FilesOfOneNameAreToldApartAcrossVersions) {
  for (const auto& [first, second] : {std::pair("a/x.so", "b/x.so"),
                                      {"a/x.so", "x.so"},
                                      {"cuda-12.9/lib/x.so", "cuda-13.0/lib/x.so"},
                                      {"x.so.1", "x.so.2"}}) {
    SCOPED_TRACE(second);
    const auto fill = [&](const fs::path& folder, const char* good, const char* bad) {
      fs::remove_all(path(folder.begin()->string()));
      copy(working, folder / good);
      copy(failing, folder / bad);
    };
    const Arguments with_baseline{"new", "--gpu", "A100", "--baseline", "base.json"};
    fill("old/ops-1.0", first, second);
    ASSERT_THAT(check({"old", "--gpu", "A100", "--write-baseline", "base.json"}), ExitsWith(0));
    fill("new/ops-1.1", first, second);
    EXPECT_THAT(check(with_baseline), ExitsWith(0));
    EXPECT_THAT(diff(), ExitsWith(0));
    fill("new/ops-1.1", second, first);
    EXPECT_THAT(check(with_baseline), ExitsWith(1));
    EXPECT_THAT(diff(), ExitsWith(1));
  }
}

TEST_F(Packages, ABaselineForSeveralWheelsServesEachInItsNextVersion) {
  copy(failing, "ops/x.so");
  for (const char* wheel : {"ops-1.0-cp311.whl", "ops-1.0-cp312.whl", "ops-1.1rc1-cp312.whl"})
    must_run({"zip", "-q", wheel, "ops/x.so"});
  ASSERT_THAT(check({"ops-1.0-cp311.whl", "ops-1.0-cp312.whl", "--gpu", "A100", "--write-baseline",
                     "base.json"}),
              ExitsWith(0));
  EXPECT_THAT(check({"ops-1.1rc1-cp312.whl", "--gpu", "A100", "--baseline", "base.json"}),
              ExitsWith(0));
}

TEST_F(Packages, WhatFollowsAnArchiveIsReadOrUnknown) {
  copy(working, "a.so");
  copy(failing, "b.so");
  const std::string second = must_run({"tar", "-c", "b.so"});
  for (const char* blocks : {"-b1", "-b20", "-b128", "-b300"}) {
    write("both", must_run({"tar", blocks, "-c", "a.so"}) + second);
    EXPECT_THAT(paths_in("both"), ElementsAre("both!a.so", "both!b.so")) << blocks;
  }
  write("both", must_run({"tar", "-cz", "a.so"}) + must_run({"tar", "-cz", "b.so"}));
  EXPECT_EQ(verdict("both", "A100"), "partial");
  write("both", must_run({"tar", "-c", "a.so"}) + read("b.so"));
  EXPECT_EQ(verdict("both", "A100"), "unknown");
  write("both", must_run({"tar", "-cj", "a.so"}) + second);
  EXPECT_EQ(verdict("both", "A100"), "unknown");

  must_run({"zip", "-q", "a.zip", "a.so"});
  must_run({"zip", "-q", "b.zip", "b.so"});
  must_run({"zip", "-q", "-fz", "a64.zip", "a.so"});
  EXPECT_EQ(verdict("a64.zip", "A100"), "native");
  for (const std::string& bytes : {read("b.zip") + read("a.zip"), read("a.zip") + "more"}) {
    write("both", bytes);
    EXPECT_EQ(verdict("both", "A100"), "unknown");
  }
}

TEST_F(Packages, NoReportOverwritesAnInputOrAnotherReport) {
  copy(working, "in/x.so");
  copy(working, "aside.so");
  write("fleet", "8.0\n");
  fs::create_symlink("in/x.so", path("link"));
  for (const char* option : {"--sarif", "--markdown", "--write-baseline"}) {
    for (const char* name : {"./in/x.so", "link", "aside.so", "fleet"}) {
      const std::string before = read(name);
      EXPECT_THAT(check({"in", "--fleet", "fleet", option, name}).err,
                  HasSubstr("would be overwritten"));
      EXPECT_EQ(read(name), before);
    }
  }
  EXPECT_THAT(check({"in", "--sarif", "out", "--markdown", "./out"}), ExitsWith(2));
  for (int run = 0; run < 2; ++run)
    EXPECT_THAT(check({"in", "--baseline", "in/base", "--write-baseline", "in/base"}),
                ExitsWith(0));
  EXPECT_THAT(check({"in", "--baseline", "in/base", "--sarif", "in/base"}), ExitsWith(2));
}

TEST_F(Packages, ALibraryCutWithinItsFirstBytesIsDamaged) {
  copy(working, "in/good.so");
  for (size_t size = 1; size <= 6; ++size) {
    write("in/cut.so.1", read("in/good.so").substr(0, size));
    must_run({"tar", "-cf", "in.tar", "in"});
    for (const char* input : {"in", "in.tar"})
      EXPECT_THAT(check({input}).err, HasSubstr("`cut.so.1` is cut short")) << size;
  }
}

TEST_F(Packages, AnEmptyLibraryOrADanglingLinkIsAWarning) {
  copy(working, "in/good.so.1");
  for (const char* name : {"in/empty.so", "in/__init__.py", "in/.wh.deleted.so"}) write(name, "");
  fs::create_symlink("good.so.1", path("in/good.so"));
  fs::create_hard_link(path("in/good.so.1"), path("in/hard.so"));
  fs::create_symlink("../gone/dangling.so.2", path("in/dangling.so.2"));
  must_run({"tar", "-cf", "in.tar", "in"});
  must_run({"zip", "-qry", "in.zip", "in"});
  const auto names_both = AllOf(HasSubstr("in 2 files"), HasSubstr("empty.so` is empty"),
                                HasSubstr("dangling.so.2` is a link to nothing"));
  for (const char* input : {"in", "in.tar", "in.zip"}) {
    const Outcome outcome = check({input, "--gpu", "A100"});
    EXPECT_THAT(outcome, ExitsWith(0));
    EXPECT_THAT(outcome.out, names_both);
    EXPECT_THAT(cubinet({"inspect", input}).err, names_both);
  }
}

}  // namespace
}  // namespace cubinet::test
