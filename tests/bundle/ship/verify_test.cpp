// `verify` and `unpack`, on what is whole and on every way of not being so.
#include "bundle/ship/verify.h"

#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "bundle/ship/samples.h"
#include "bundle/ship/seal.h"
#include "util/json.h"
#include "util/sha256.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Verify : public Workspace {
 protected:
  // The images' size is no multiple of 8, so the bundle has padding.
  void SetUp() override {
    write_noise_bundle(
        path("ops.cubinet"),
        {.name = "ops",
         .modules = {
             {.name = "m", .variants = {{.images = {image_for("sm_80"), image_for("sm_90")}}}}}});
    for (const char* package : {"ops.tar.zst", "ops.tar.gz", "ops.zip"})
      ASSERT_THAT(cubinet({"pack", "ops.cubinet", "-o", package}), ExitsWith(0));
  }

  static bool is_a_finding(const fs::path& input) {
    try {
      bundle::verify(input);
      return false;
    } catch (const Error& error) {
      return error.status() == Exit::finding;
    }
  }

  // At every place in `file`: each of two changes, a loss, an addition, and the end.
  void sweep(const fs::path& file, const fs::path& input) const {
    const std::string whole = read(file);
    const Descriptor descriptor(open(path(file).c_str(), O_WRONLY));
    const auto passes = [&](const std::string& bytes) {
      EXPECT_EQ(pwrite(descriptor.get(), bytes.data(), bytes.size(), 0), std::ssize(bytes));
      EXPECT_EQ(ftruncate(descriptor.get(), std::ssize(bytes)), 0);
      return !is_a_finding(path(input));
    };
    for (size_t at = 0; at < whole.size(); ++at) {
      for (const int bit : {0x01, 0x20}) {
        std::string changed = whole;
        changed[at] = static_cast<char>(changed[at] ^ bit);
        ASSERT_FALSE(passes(changed)) << "changed at " << at;
      }
      ASSERT_FALSE(passes(std::string(whole).erase(at, 1))) << "missing at " << at;
      ASSERT_FALSE(passes(std::string(whole).insert(at, 1, '\0'))) << "extra at " << at;
      ASSERT_FALSE(passes(whole.substr(0, at))) << "cut at " << at;
    }
    for (const std::string& extra : {std::string(1, '\0'), std::string(512, '\0'), whole})
      ASSERT_FALSE(passes(whole + extra)) << extra.size() << " bytes after the end";
    ASSERT_FALSE(passes(whole + "\n"));
    EXPECT_TRUE(passes(whole));
    EXPECT_NO_THROW(bundle::verify(path(input)));
  }

  // An archive from GNU tar, with a seal that matches it.
  void seal_tar(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"tar", "-czPf", "made.tar.gz"});
    must_run(arguments);
    const std::string bytes = read("made.tar.gz");
    write("made.tar.gz",
          bytes + bundle::make_seal(bundle::PackageFormat::tar_gz, Sha256().add(bytes).hex()));
  }

  Arguments everything() const {
    Arguments paths;
    for (const fs::path& entry : fs::recursive_directory_iterator(path(""))) paths.push_back(entry);
    std::ranges::sort(paths);
    return paths;
  }

  void expect_unpacking_to_be_refused(const std::string& package, const std::string& words) const {
    const Arguments before = everything();
    for (const Arguments& command :
         {Arguments{"unpack", package, "-o", "new/deps"}, Arguments{"verify", package}}) {
      const Outcome outcome = cubinet(command);
      EXPECT_THAT(outcome, ExitsWith(1));
      EXPECT_THAT(outcome.err, HasSubstr(words));
    }
    EXPECT_EQ(everything(), before);
  }
};
using Unpack = Verify;

TEST_F(Verify, CatchesEveryChangedMissingOrExtraByteOfABundleOrPackage) {
  for (const char* file : {"ops.cubinet", "ops.tar.zst", "ops.tar.gz", "ops.zip"}) {
    SCOPED_TRACE(file);
    sweep(file, file);
  }
}

TEST_F(Verify, CatchesEveryChangedMissingOrExtraByteOfAFoldersSums) {
  ASSERT_THAT(cubinet({"unpack", "ops.zip"}), ExitsWith(0));
  sweep("ops/SHA256SUMS", "ops");
}

TEST_F(Verify, NamesEachFileOfAFolderThatIsNotAsPacked) {
  ASSERT_THAT(cubinet({"unpack", "ops.zip", "-o", "deps"}), ExitsWith(0));
  EXPECT_EQ(cubinet({"verify", "deps"}).out, "deps: intact folder of 6 files\n");

  write("deps/ops/include/ops.cubinet.h", "changed");
  write("deps/ops/bundles/.hidden", "");
  fs::create_directory(path("deps/ops/empty"));
  fs::remove(path("deps/ops/bundles/ops.cubinet"));
  fs::create_symlink(path("ops.cubinet"), path("deps/ops/bundles/ops.cubinet"));
  const Outcome outcome = cubinet({"verify", "--json", "deps/ops", "ops.zip"});
  EXPECT_THAT(outcome, ExitsWith(1));
  const Json json = Json::parse(outcome.out);
  EXPECT_EQ(json["files"][0]["intact"], false);
  EXPECT_EQ(json["files"][1]["intact"], true);
  EXPECT_THAT(
      json["diagnostics"][0]["notes"].get<Arguments>(),
      ElementsAre("`bundles/ops.cubinet` is missing", "`include/ops.cubinet.h` has changed",
                  "`bundles/.hidden` is extra", "`bundles/ops.cubinet` is not a regular file",
                  "`empty/` is an empty folder"));
}

TEST_F(Verify, NoticesAFileThatIsGoneWithItsLineOfTheSums) {
  ASSERT_THAT(cubinet({"unpack", "ops.zip"}), ExitsWith(0));
  fs::remove_all(path("ops/bundles"));
  const std::string sums = read("ops/SHA256SUMS");
  write("ops/SHA256SUMS", sums.substr(sums.find('\n') + 1));
  EXPECT_THAT(cubinet({"verify", "ops"}).err, HasSubstr("list different files"));
}

TEST_F(Verify, AnUnreadableInputIsNotAFindingAndAnEmptyFolderDoesNotPass) {
  EXPECT_THAT(cubinet({"verify", "absent.zip", "ops.zip"}), ExitsWith(2));
  fs::create_directory(path("empty"));
  EXPECT_THAT(cubinet({"verify", "empty"}), ExitsWith(1));
}

TEST_F(Unpack, RefusesMembersThatCouldLeadOutsideEvenUnderAValidSeal) {
  write("ops/file", "text");
  write("ops/second", "text");
  fs::create_directory_symlink(path(""), path("ops/link"));
  fs::create_hard_link(path("ops/file"), path("ops/hard"));
  const auto second_as = [](const std::string& name) {
    return Arguments{"--transform=s|ops/second|" + name + "|", "ops/file", "ops/second"};
  };
  const std::pair<Arguments, std::string> cases[] = {
      {second_as("../escaped"), "not a plain relative path"},
      {second_as("ops/../../../escaped"), "not a plain relative path"},
      {second_as(path("escaped")), "not a plain relative path"},
      {second_as("other/file"), "outside the package's folder"},
      {second_as("ops/file"), "comes twice"},
      {{"--transform=s|second|link/escaped|", "ops/link", "ops/second"}, "not a regular file"},
      {{"ops/file", "ops/hard"}, "not a regular file"}};
  for (const auto& [arguments, words] : cases) {
    seal_tar(arguments);
    expect_unpacking_to_be_refused("made.tar.gz", words);
  }
}

TEST_F(Unpack, LeavesNothingOfAPackageThatProvesWrong) {
  ASSERT_THAT(cubinet({"unpack", "ops.zip"}), ExitsWith(0));
  write("ops/include/ops.cubinet.h", "changed");
  Arguments files;
  for (const fs::path& entry : fs::recursive_directory_iterator(path("ops")))
    if (fs::is_regular_file(entry)) files.push_back(fs::relative(entry, path("")));
  seal_tar(files);
  expect_unpacking_to_be_refused("made.tar.gz", "`include/ops.cubinet.h` has changed");

  write("cut.zip", read("ops.zip").substr(0, 1000));
  expect_unpacking_to_be_refused("cut.zip", "does not end with a seal");
}

TEST_F(Unpack, LeavesNothingAfterAFailedWrite) {
  const Arguments before = everything();
  EXPECT_THAT(run({"sh", "-c", R"(ulimit -f 1 && exec "$@")", "sh", built_path("bin/cubinet"),
                   "unpack", "ops.tar.zst", "-o", "deps"}),
              ExitsWith(2));
  EXPECT_EQ(everything(), before);
}

TEST_F(Unpack, ReplacesNothingAndFollowsNoLinkInItsFoldersPlace) {
  fs::create_directories(path("elsewhere"));
  fs::create_directory_symlink("elsewhere", path("ops"));
  const Arguments before = everything();
  const Outcome outcome = cubinet({"unpack", "ops.tar.gz"});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, HasSubstr("exists already"));
  EXPECT_EQ(everything(), before);
}

TEST_F(Verify, APackageOfALaterSchemaAsksForAnUpgrade) {
  ASSERT_THAT(cubinet({"unpack", "ops.zip"}), ExitsWith(0));
  write("ops/manifest.json",
        replace_all(read("ops/manifest.json"), R"("schema": 1)", R"("schema": 2)"));
  const Outcome outcome = cubinet({"verify", "ops"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, HasSubstr("upgrade cubinet"));
}

}  // namespace
}  // namespace cubinet::test
