#include <xxhash.h>

#include "core/json_reader.h"
#include "formats/bundle/bundle_file.h"
#include "formats/bundle/manifest_json.h"
#include "formats/bundle/writer.h"
#include "harness/workspace.h"

namespace cubinet {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Image image_for(const char* target, Version toolkit, Compression compression, Version ptx = {}) {
  return {.traits = {*parse_target(target), toolkit, ptx, compression}};
}

// Sets every member of every type somewhere, and leaves each unset somewhere else.
Manifest full_manifest() {
  Image hopper = image_for("sm_90a", {13, 0}, Compression::none);
  hopper.kernels = {{.symbol = "_ZN3ops5scaleIfEEvPT_i",
                     .name = "ops::scale<float>",
                     .parameters = {{0, 8}, {8, 4}},
                     .registers = 168,
                     .shared_memory = 1200,
                     .stack = 16,
                     .max_threads = 384,
                     .required_block = {128, 3, 1},
                     .required_cluster = {2, 1, 1},
                     .launch = {{384, 1, 1}, {4, 1, 1}, {128, 256, 1}, 200'000}},
                    {.symbol = "plain", .name = "plain"}};
  hopper.variables = {{"_ZN3ops5tableE", "ops::table", 5'000'000'000}, {"count", "count", 4}};
  const Variant portable{.source = "gemm \"é😀\"\n.cu",
                         .toolkit = "12.9.86",
                         .flags = {"-O3", R"(-DTEXT="a\b")"},
                         .images = {image_for("sm_80", {12, 9}, Compression::zstd),
                                    image_for("compute_80", {12, 9}, Compression::lz4, {8, 8})}};
  return {
      "ops",
      {{"training", 90, "580.65.06"}, {"edge", 121, ""}},
      {{"gemm", false, {portable, {"hopper.cu", parse_target("sm_90a"), "13.0.88", {}, {hopper}}}},
       {"empty", true, {}}}};
}

constexpr std::string_view fatbins[] = {"first..!", "the second image", "third..!"};

std::string little_endian(uint64_t value, size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

// Follows docs/bundle-format.md, and shares no code with the writer.
std::string bundle_by_hand(const std::string& json, const std::string& payload = "",
                           uint32_t version = 1) {
  const std::string checked = little_endian(version, 8) + little_endian(json.size(), 8) +
                              little_endian(payload.size(), 8) + std::string(24, '\0') + json;
  return "\211CUBINET" + little_endian(XXH64(checked.data(), checked.size(), 0), 8) + checked +
         payload;
}

bool is_refused(std::string_view bytes) {
  try {
    const BundleView view(bytes);
    for (const Image* image : view.images()) view.stored(*image);
  } catch (const BundleError&) {
    return true;
  }
  return false;
}

class Bundle : public test::Workspace {
 protected:
  std::string written(const Manifest& manifest = full_manifest(),
                      const std::vector<std::string_view>& images = {fatbins[0], fatbins[1],
                                                                     fatbins[2]}) {
    formats::write_bundle(path("ops.cubinet"), manifest, images);
    return read("ops.cubinet");
  }

  std::string error_opening(std::string_view bytes) {
    return test::error_from([&] { formats::BundleFile(write("given.cubinet", bytes)).view(); });
  }
};

TEST_F(Bundle, ManifestReadsBackEqual) {
  EXPECT_TRUE(parse_manifest(formats::manifest_json(full_manifest())) == full_manifest());
}

TEST_F(Bundle, WhatAGridCountsReadsBackWhateverTheToolkit) {
  for (const bool counts_clusters : {false, true}) {
    for (const Version toolkit : {Version{12, 9}, Version{13, 0}}) {
      Manifest manifest = full_manifest();
      Image& image = *images_of(manifest).back();
      image.traits.toolkit = toolkit;
      image.kernels[0].grid_counts_clusters = counts_clusters;
      EXPECT_TRUE(parse_manifest(formats::manifest_json(manifest)) == manifest);
    }
  }
}

TEST_F(Bundle, GivesEachImageItsOwnFatbin) {
  const std::string bytes = written();
  const BundleView view(bytes);
  const auto& variants = view.manifest().modules.at(0).variants;
  EXPECT_EQ(view.stored(variants.at(0).images.at(0)), fatbins[0]);
  EXPECT_EQ(view.stored(variants.at(0).images.at(1)), fatbins[1]);
  EXPECT_EQ(view.stored(variants.at(1).images.at(0)), fatbins[2]);
}

TEST_F(Bundle, HasTheBytesThatTheSpecificationGives) {
  const std::string bytes = written();
  EXPECT_EQ(bytes, bundle_by_hand(std::string(read_bundle_head(bytes).manifest_json),
                                  "first..!the second imagethird..!"));
}

TEST_F(Bundle, AlignsEveryImageWhateverTheSizesBeforeIt) {
  Manifest manifest = full_manifest();
  for (size_t size = 1; size <= 8; ++size) {
    manifest.name.assign(size, 'n');
    const std::string image(size, 'i');
    const std::string bytes = written(manifest, {image, image, image});
    const BundleView view(bytes);
    const std::string_view last = view.stored(view.manifest().modules[0].variants[1].images[0]);
    EXPECT_EQ(last, image);
    EXPECT_EQ((last.data() - bytes.data()) % 8, 0);
  }
}

TEST_F(Bundle, StatesEachImagesLeastDriver) {
  const JsonValue json = JsonValue::parse(formats::manifest_json(full_manifest()));
  std::vector<std::string> needs;
  for (const JsonValue& variant : json["modules"].items().at(0)["variants"].items())
    for (const JsonValue& image : variant["images"].items())
      needs.push_back(image["least_cuda"].text() + " " +
                      std::to_string(image["least_driver"].u32()));
  // zstd, PTX 8.8 and a cubin from 13.0 each set one.
  EXPECT_THAT(needs, testing::ElementsAre("12.4 550", "12.9 575", "13.0 580"));
}

TEST_F(Bundle, AFailedWriteLeavesThePreviousFile) {
  const std::string before = written();
  EXPECT_THROW(written(full_manifest(), {"too few"}), std::invalid_argument);
  EXPECT_EQ(read("ops.cubinet"), before);
}

TEST_F(Bundle, EveryTruncationAndAnyExtraByteIsRefused) {
  const std::string bytes = written();
  ASSERT_FALSE(is_refused(bytes));
  for (size_t size = 0; size < bytes.size(); ++size)
    ASSERT_TRUE(is_refused(bytes.substr(0, size))) << size;
  EXPECT_TRUE(is_refused(bytes + '\0'));
}

TEST_F(Bundle, EveryAlteredBitIsRefused) {
  const std::string bytes = written();
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string altered = bytes;
    altered[bit / 8] = static_cast<char>(altered[bit / 8] ^ (1 << bit % 8));
    ASSERT_TRUE(is_refused(altered)) << "byte " << bit / 8;
  }
}

TEST_F(Bundle, AnImageOutsideThePayloadIsRefusedDespiteAGoodChecksum) {
  for (const std::string place :
       {R"("offset":8,"size":9)", R"("offset":24,"size":0)", R"("offset":4,"size":4)",
        R"("offset":8,"size":18446744073709551615)"}) {
    const std::string json =
        R"({"modules":[{"variants":[{"images":[{"target":"sm_80","checksum":"0",)" + place +
        "}]}]}]}";
    EXPECT_THAT(error_opening(bundle_by_hand(json, std::string(16, 'x'))),
                HasSubstr("places the sm_80 image wrongly"));
  }
}

TEST_F(Bundle, MembersFromALaterReleaseAreIgnored) {
  const std::string bytes = bundle_by_hand(R"({"later":[{"x":-1.5e3}],"name":"ops"})");
  EXPECT_EQ(BundleView(bytes).manifest().name, "ops");
}

TEST_F(Bundle, ANewerFormatAsksForAnUpgrade) {
  EXPECT_THAT(error_opening(bundle_by_hand("{}", "", 2)),
              AllOf(HasSubstr("CB0502"), HasSubstr("format 2"), HasSubstr("upgrade cubinet")));
}

TEST_F(Bundle, ABadFileIsNamedWithTheCauseAndTheFix) {
  std::string bytes = written();
  EXPECT_THAT(error_opening(bytes.substr(0, bytes.size() - 1)),
              AllOf(HasSubstr("CB0501"), HasSubstr("given.cubinet"), HasSubstr("cut short"),
                    HasSubstr("rebuild it")));
  bytes.back() = '?';
  EXPECT_THAT(error_opening(bytes), HasSubstr("sm_90a image does not match its checksum"));
  EXPECT_THAT(error_opening(bundle_by_hand("[")), HasSubstr("manifest is malformed"));
  EXPECT_THAT(error_opening(""), HasSubstr("it is empty"));
  EXPECT_THAT(error_opening("[bundle]"), HasSubstr("a file that `cubinet build` wrote"));
}

TEST_F(Bundle, AShardIsRefusedUnlessItIsAskedFor) {
  Manifest manifest = full_manifest();
  manifest.shard = {2, 4, "a \"record\""};
  manifest.modules[0].variants[0].source_digest = "0123456789abcdef0123456789abcdef";
  EXPECT_THAT(error_opening(written(manifest)),
              AllOf(HasSubstr("CB0604"), HasSubstr("shard 2 of 4"), HasSubstr("cubinet merge")));
  const formats::BundleFile shard(path("ops.cubinet"), Shards::accept);
  EXPECT_TRUE(shard.manifest().shard == manifest.shard);
  EXPECT_EQ(shard.manifest().modules[0].variants[0].source_digest,
            manifest.modules[0].variants[0].source_digest);
}

TEST_F(Bundle, BytesBetweenImagesAreRefusedUnlessTheyArePadding) {
  std::string bytes = written(full_manifest(), {"a", "b", "c"});
  ASSERT_EQ(error_opening(bytes), "");
  bytes.back() = 1;
  EXPECT_THAT(error_opening(bytes), HasSubstr("belong to no single image"));
  EXPECT_THAT(error_opening(bundle_by_hand("{}", std::string(8, '\0'))),
              HasSubstr("belong to no single image"));
}

TEST_F(Bundle, AnImageThatChangesWhileItIsWrittenIsRefused) {
  for (const Storage storage : {Storage::standard, Storage::compact}) {
    const Manifest manifest{
        .modules = {{.variants = {{.images = {image_for("sm_80", {13, 0}, Compression::none)}}}}},
        .storage = storage};
    int calls = 0;
    const auto source = [&](size_t) { return std::to_string(++calls); };
    EXPECT_THAT(test::error_from([&] { formats::write_bundle(path("out"), manifest, source); }),
                HasSubstr("changed while it was being read"));
    EXPECT_FALSE(fs::exists(path("out")));
  }
}

}  // namespace
}  // namespace cubinet
