#include <nlohmann/json.hpp>

#include "bundle/ship/samples.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Manifest bundle_named(const std::string& name) {
  return {
      .name = name,
      .pools = {{"training", 80, "550"}},
      .modules = {{.name = "m", .variants = {{.source = "m.cu", .images = {image_for("sm_80")}}}}}};
}

class Pack : public Workspace {
 protected:
  void SetUp() override {
    write_noise_bundle(path("a.cubinet"), bundle_named("ops"));
    write_noise_bundle(path("b.cubinet"), bundle_named("vision-ops"));
    write("types.h", "struct Types {};\n");
    write("more.h", "struct More {};\n");
  }
};

class EachFormat : public Pack, public testing::WithParamInterface<std::string> {
 protected:
  const std::string package = "ops." + GetParam();
};
INSTANTIATE_TEST_SUITE_P(Pack, EachFormat, testing::Values("tar.zst", "tar.gz", "zip"),
                         [](const auto& each) { return replace_all(each.param, ".", "_"); });

TEST_P(EachFormat, HasTheSameBytesWhateverTheTimeZoneLocaleUmaskFolderOrOrder) {
  ASSERT_THAT(cubinet({"pack", "a.cubinet", "b.cubinet", "--header", "types.h", "--header",
                       "more.h", "-o", package},
                      {{"TZ", "EAST-14"}, {"LC_ALL", "C"}}),
              ExitsWith(0));
  for (const char* name : {"a.cubinet", "b.cubinet", "types.h", "more.h"}) {
    const fs::path copy = write(fs::path("else where") / name, read(name));
    fs::last_write_time(copy, fs::last_write_time(copy) - std::chrono::hours(1000));
    fs::permissions(copy, fs::perms::owner_all);
  }
  // The pause moves the clock, which gzip's header would record.
  must_run({"sh", "-c", R"(umask 077 && cd "else where" && sleep 1 && exec "$@")", "sh",
            built_path("bin/cubinet"), "pack", "--header", "more.h", "--header", "./types.h",
            "b.cubinet", path("else where/a.cubinet"), "-o", "other." + GetParam()},
           {{"TZ", "WEST+12"}, {"LC_ALL", "C.UTF-8"}, {"SOURCE_DATE_EPOCH", "1700000000"}});
  EXPECT_TRUE(read(package) == read("else where/other." + GetParam()));
}

TEST_P(EachFormat, TheUsualToolsUnpackItQuietlyAndSha256sumAcceptsIt) {
  const Outcome packed =
      cubinet({"pack", "a.cubinet", "--header", "types.h", "--version", "v1.4.0", "-o", package});
  ASSERT_THAT(packed, ExitsWith(0));
  EXPECT_THAT(packed.out, HasSubstr(must_run({"sha256sum", package}).substr(0, 64)));

  const Outcome unpacked = run(GetParam() == "zip" ? Arguments{"unzip", "-q", package}
                                                   : Arguments{"tar", "xf", package});
  ASSERT_THAT(unpacked, ExitsWith(0));
  EXPECT_EQ(unpacked.err, "");
  EXPECT_EQ(must_run({"sh", "-c", "cd ops-1.4.0 && LC_ALL=C sha256sum --strict -c SHA256SUMS"}),
            "bundles/ops.cubinet: OK\n"
            "include/ops.cubinet.h: OK\n"
            "include/types.h: OK\n"
            "manifest.json: OK\n"
            "share/cmake/ops/ops.cubinet.c.in: OK\n"
            "share/cmake/ops/opsConfig.cmake: OK\n"
            "share/cmake/ops/opsConfigVersion.cmake: OK\n");
  EXPECT_EQ(read("ops-1.4.0/bundles/ops.cubinet"), read("a.cubinet"));
  EXPECT_THAT(cubinet({"verify", package, "ops-1.4.0"}), ExitsWith(0));

  // FetchContent unpacks in this way.
  fs::remove_all(path("ops-1.4.0"));
  must_run({CMAKE_PROGRAM, "-E", "tar", "xf", package});
  EXPECT_THAT(cubinet({"verify", "ops-1.4.0"}), ExitsWith(0));
}

TEST_P(EachFormat, AFailedWriteLeavesTheEarlierPackageAndNothingElse) {
  write("out/" + package, "earlier");
  const Outcome outcome =
      run({"sh", "-c", R"(ulimit -f 1 && exec "$@")", "sh", built_path("bin/cubinet"), "pack",
           "a.cubinet", "-o", "out/" + package});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, HasSubstr("CB0003"));
  EXPECT_EQ(read("out/" + package), "earlier");
  EXPECT_EQ(list_folder(path("out")).size(), 1);
}

TEST_F(Pack, TheManifestSaysWhatEachBundleIsFor) {
  ASSERT_THAT(cubinet({"pack", "a.cubinet", "--name", "kit", "-o", "p.zip"}), ExitsWith(0));
  const Json manifest = Json::parse(must_run({"unzip", "-p", "p.zip", "kit/manifest.json"}));
  EXPECT_EQ(manifest["bundles"], Json::parse(R"([{
    "name": "ops", "file": "bundles/ops.cubinet", "storage": "standard",
    "pools": [{"name": "training", "gpu": "sm_80", "driver": "550"}],
    "modules": [{"name": "m", "optional": false, "kernels": ["k"], "images": [
      {"target": "sm_80", "source": "m.cu", "toolkit": "12.4", "least_driver": 525}]}]}])"));
}

TEST_F(Pack, RefusesWhatWouldMakeABadPackage) {
  Manifest shard = bundle_named("ops");
  shard.shard = Shard{1, 2, "record"};
  write_noise_bundle(path("shard.cubinet"), shard);
  write("damaged.cubinet", read("a.cubinet") + "x");
  write("other/types.h", "");
  write("odd name.h", "");
  Manifest namesake = bundle_named("ops");
  namesake.modules[0].name = "other";
  write_noise_bundle(path("namesake.cubinet"), namesake);
  write_noise_bundle(path("c.cubinet"), bundle_named("vision_ops"));
  write_noise_bundle(path("d.cubinet"), bundle_named("ops-files"));
  write("kern.hpp", "#ifndef KERN_CUBINET_OPEN\n#endif\n");
  const std::pair<Arguments, std::string> cases[] = {
      {{"shard.cubinet"}, "CB0604"},
      {{"damaged.cubinet"}, "CB0501"},
      {{"a.cubinet", "namesake.cubinet"}, "have different modules"},
      {{"b.cubinet", "c.cubinet"}, "would share a symbol"},
      {{"a.cubinet", "d.cubinet"}, "would share a symbol"},
      {{"a.cubinet", "--header", "kern.hpp"}, "not in the package"},
      {{"a.cubinet", "a.cubinet"}, "two files would both be"},
      {{"a.cubinet", "--header", "types.h", "--header", "other/types.h"},
       "two files would both be"},
      {{"a.cubinet", "--header", "odd name.h"}, "cannot have a file called"},
      {{"a.cubinet", "--header", "absent.h"}, "CB0002"},
      {{"a.cubinet", "--name", "../up"}, "cannot be used in a path"},
      {{"a.cubinet", "--name", "cubinet"}, "would hide the runtime"},
      {{"a.cubinet", "--version", "1\")"}, "cannot be used in a path"}};
  for (auto [arguments, words] : cases) {
    arguments.insert(arguments.begin(), {"pack", "-o", "p.zip"});
    const Outcome outcome = cubinet(arguments);
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(words), HasSubstr("help: ")));
    EXPECT_FALSE(fs::exists(path("p.zip")));
  }
  EXPECT_THAT(cubinet({"pack", "a.cubinet", "-o", "p.rar"}).err, HasSubstr("`.tar.zst`"));
}

// tests/bench/shipping does the same with 2 GB.
TEST_F(Pack, NoStepHoldsABundleInMemory) {
  constexpr size_t megabytes = 100;
  write_large_bundle(path("80.cubinet"), "sm_80", megabytes / 2);
  write_large_bundle(path("90.cubinet"), "sm_90", megabytes / 2);
  const Arguments steps[] = {{"merge", "80.cubinet", "90.cubinet", "-o", "large.cubinet"},
                             {"verify", "large.cubinet"},
                             {"prune", "large.cubinet", "--arch", "80;90", "-o", "pruned.cubinet"},
                             {"pack", "large.cubinet", "-o", "large.tar.zst"},
                             {"verify", "large.tar.zst"},
                             {"unpack", "large.tar.zst"},
                             {"verify", "large"}};
  for (const Arguments& step : steps) {
    const Outcome outcome = cubinet(step);
    ASSERT_THAT(outcome, ExitsWith(0));
    EXPECT_LT(outcome.peak_memory, megabytes * 1'000'000 / 2) << shell_quote(step);
  }
  EXPECT_GT(fs::file_size(path("large/bundles/large.cubinet")), megabytes * 1'000'000);
}

}  // namespace
}  // namespace cubinet::test
