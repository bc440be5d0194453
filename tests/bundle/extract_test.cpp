#include "core/bundle.h"
#include "core/json_reader.h"
#include "sample_bundle.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Extract = SampleBundle;

TEST_F(Extract, WritesFatbinsThatCuobjdumpReadsAndTheManifest) {
  const Arguments targets = {"sm_80", "sm_90a", "compute_80"};
  const std::string bundle = write_sample("ops.cubinet", targets);
  const Outcome outcome = cubinet({"extract", "ops.cubinet", "-o", "new/out"});
  ASSERT_THAT(outcome, ExitsWith(0));
  for (const std::string& target : targets) {
    const std::string file = "new/out/scale." + target + ".fatbin";
    EXPECT_THAT(outcome.out, HasSubstr(file));
    EXPECT_EQ(read(file), read_file(sample(target + ".fatbin")));
    EXPECT_THAT(cuobjdump_targets(file), ElementsAre(target));
  }
  EXPECT_TRUE(parse_manifest(read("new/out/manifest.json")) == BundleView(bundle).manifest());
}

TEST_F(Extract, GivesEveryImageAFileInsideTheFolderWhateverItsName) {
  write_sample("ops.cubinet", {"sm_80", "sm_80"}, "../up");
  const Outcome outcome = cubinet({"extract", "ops.cubinet", "-o", "out", "--json"});
  ASSERT_THAT(outcome, ExitsWith(0));
  const JsonValue json = JsonValue::parse(outcome.out);
  Arguments paths;
  for (const JsonValue& file : json["files"].items()) {
    paths.push_back(file["path"].text());
    EXPECT_EQ(file["module"].text(), "../up");
    EXPECT_EQ(file["targets"].items().at(0).text(), "sm_80");
    EXPECT_TRUE(fs::exists(path(paths.back())));
  }
  EXPECT_EQ(json["manifests"].items().at(0).text(), "out/manifest.json");
  EXPECT_THAT(paths, ElementsAre("out/_._up.sm_80.fatbin", "out/_._up-2.sm_80.fatbin"));
}

TEST_F(Extract, WritesNothingFromABundleWhoseLastImageIsAltered) {
  std::string bundle = write_sample("ops.cubinet", {"sm_80", "sm_90a"});
  ++bundle.back();
  write("ops.cubinet", bundle);
  const Outcome outcome = cubinet({"extract", "ops.cubinet", "-o", "out"});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, HasSubstr("sm_90a image does not match its checksum"));
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace
}  // namespace cubinet::test
