// Compact storage, on made-up fatbins that resemble each other as real ones do.
#include <zstd.h>

#include <nlohmann/json.hpp>
#include <random>

#include "core/checksum.h"
#include "formats/bundle/bases.h"
#include "formats/bundle/bundle_file.h"
#include "formats/bundle/writer.h"
#include "harness/workspace.h"

namespace cubinet {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr size_t fatbin_size = 4096;

std::string noise(unsigned seed) {
  std::mt19937 random(seed);
  std::string bytes(fatbin_size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

Variant variant_for(const std::vector<int>& sms) {
  Variant variant;
  for (const int sm : sms) variant.images.push_back({.traits = {{ImageKind::cubin, sm}, {13, 0}}});
  return variant;
}

class Compact : public test::Workspace {
 protected:
  // The second module repeats two images of the first.
  Compact() {
    for (const int sm : {75, 80, 86, 89, 90, 100, 120, 86, 120})
      fatbins.push_back(noise(1).replace(sm, 3, std::to_string(1000 + sm).substr(1)));
    formats::write_bundle(path("ops.cubinet"), manifest, {fatbins.begin(), fatbins.end()});
    bytes = read("ops.cubinet");
  }

  // With the head's checksum made right again.
  std::string edited(const std::function<void(nlohmann::json& images)>& edit) const {
    const BundleView view(bytes);
    nlohmann::json json = nlohmann::json::parse(view.head().manifest_json);
    edit(json["modules"][0]["variants"][0]["images"]);
    std::string head = bytes.substr(0, bundle_format::header_size) + json.dump();
    store_little_endian<uint64_t>(&head[bundle_format::text_size_at], 0);
    store_little_endian<uint64_t>(&head[bundle_format::manifest_size_at],
                                  head.size() - bundle_format::header_size);
    store_little_endian(&head[bundle_format::checksum_at],
                        checksum(head.substr(bundle_format::version_at)));
    return head + std::string(view.payload());
  }

  std::string error_reading(std::string_view content) const {
    return test::error_from(
        [&] { formats::BundleFile(write("given.cubinet", content)).verify_expansions(); });
  }

  Manifest manifest{.name = "ops",
                    .modules = {{"first", false, {variant_for({75, 80, 86, 89, 90, 100, 120})}},
                                {"second", false, {variant_for({86, 120})}}},
                    .storage = Storage::compact};
  std::vector<std::string> fatbins;
  std::string bytes;
};

TEST_F(Compact, GivesEveryFatbinBack) {
  const formats::BundleFile bundle(path("ops.cubinet"));
  EXPECT_EQ(bundle.storage(), Storage::compact);
  for (size_t i = 0; i < fatbins.size(); ++i)
    EXPECT_TRUE(bundle.fatbin(*bundle.view().images().at(i)) == fatbins[i]) << i;
}

TEST_F(Compact, StoresWhatImagesShareOnce) {
  const BundleView view(bytes);
  EXPECT_LT(view.payload().size(), fatbin_size * 5 / 4);
  EXPECT_EQ(view.images()[7]->offset, view.images()[2]->offset);
  EXPECT_EQ(view.images()[8]->offset, view.images()[6]->offset);
}

TEST_F(Compact, FramesAreZstdWithTheBaseAsPrefixAsTheSpecificationSays) {
  const BundleView view(bytes);
  ZSTD_DCtx* context = ZSTD_createDCtx();
  for (size_t i = 0; i < fatbins.size(); ++i) {
    const Image& image = *view.images()[i];
    const std::optional<uint32_t> index = image.expansion.value_or(Expansion()).base;
    const std::string base = index ? fatbins.at(*index) : "";
    std::string out(fatbin_size, '\0');
    ZSTD_decompress_usingDict(context, out.data(), out.size(), &view.payload()[image.offset],
                              image.size, base.data(), base.size());
    EXPECT_TRUE(out == fatbins[i]) << i;
  }
  ZSTD_freeDCtx(context);
}

TEST_F(Compact, WritingWhatWasReadGivesTheSameBytesThroughEitherStorage) {
  const auto rewrite = [&](const fs::path& from, const fs::path& to, Storage storage) {
    const formats::BundleFile bundle(path(from));
    Manifest copy = bundle.manifest();
    copy.storage = storage;
    formats::write_bundle(path(to), copy,
                          [&](size_t i) { return bundle.fatbin(*bundle.view().images()[i]); });
    return read(to);
  };
  EXPECT_TRUE(rewrite("ops.cubinet", "again", Storage::compact) == bytes);
  const std::string standard = rewrite("ops.cubinet", "standard", Storage::standard);
  EXPECT_GT(standard.size(), fatbins.size() * fatbin_size);
  EXPECT_TRUE(rewrite("standard", "again", Storage::standard) == standard);
  EXPECT_TRUE(rewrite("standard", "again", Storage::compact) == bytes);
}

TEST_F(Compact, EveryAlteredByteOfThePayloadIsRefused) {
  ASSERT_EQ(error_reading(bytes), "");
  const BundleView view(bytes);
  for (const Image* image : view.images()) {
    for (const size_t within : {size_t{0}, image->size - 1, (image->size + 7) / 8 * 8 - 1}) {
      std::string altered = bytes;
      altered[view.head().bytes.size() + image->offset + within] ^= 1;
      EXPECT_THAT(error_reading(altered), HasSubstr("CB0501"));
    }
  }
}

TEST_F(Compact, AHostileManifestIsRefusedWithTheCause) {
  using nlohmann::json;
  const auto set = [](const char* key, const json& value) {
    return [=](json& images) { images[0]["expanded"][key] = value; };
  };
  const std::pair<std::function<void(json&)>, const char*> cases[] = {
      {set("base", 0), "form a circle"},
      {[](json& images) {
         images[0]["expanded"]["base"] = 1;
         images[1]["expanded"]["base"] = 0;
       },
       "form a circle"},
      {set("base", 9), "a base that does not exist"},
      {set("base", -1), "manifest is malformed"},
      {set("size", UINT64_MAX), "beyond the limit"},
      {set("size", 1'000'000'000), "does not expand to"},
      {set("size", fatbin_size - 1), "does not expand to"},
      {set("checksum", "0"), "does not expand to"},
      {[](json& images) { images[0].erase("expanded"); }, "another storage"},
      {[](json& images) {
         for (json& image : images) image["expanded"].erase("base");
       },
       "does not expand to"}};
  ASSERT_EQ(error_reading(edited([](json&) {})), "");
  for (const auto& [edit, cause] : cases)
    EXPECT_THAT(error_reading(edited(edit)), AllOf(HasSubstr("CB0501"), HasSubstr(cause)));
}

TEST_F(Compact, TheManifestIsCompressedAndNoDamageToItEscapesAsAnythingButAnError) {
  const BundleHead head = read_bundle_head(bytes);
  EXPECT_LT(head.bytes.size(), head.manifest_json.size() / 2);
  int refused = 0;
  for (size_t at = bundle_format::text_size_at; at < head.bytes.size(); ++at) {
    std::string altered(head.bytes);
    altered[at] = static_cast<char>(~altered[at]);
    store_little_endian(&altered[bundle_format::checksum_at],
                        checksum(altered.substr(bundle_format::version_at)));
    try {
      read_bundle_head(altered);
    } catch (const BundleError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, head.bytes.size() / 2);
}

// How many images must be expanded to get each.
std::vector<size_t> chain_lengths(const std::vector<int>& sms, uint64_t size) {
  Manifest manifest{.modules = {{.variants = {variant_for(sms)}}}};
  std::vector<uint32_t> originals;
  for (Image* image : images_of(manifest)) {
    image->expansion = {size};
    originals.push_back(originals.size());
  }
  const auto bases = formats::choose_bases(manifest, originals);
  std::vector<size_t> lengths(sms.size(), 1);
  for (size_t i = 0; i < sms.size(); ++i)
    for (auto base = bases[i]; base; base = bases[*base]) ++lengths[i];
  return lengths;
}

TEST(Bases, ALargeCubinHasAtMostOneAndNoneHasMoreThanAReaderAccepts) {
  const std::vector<int> many = {50, 52, 53, 60, 61, 62,  70,  72,  75,  80,
                                 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
  EXPECT_EQ(std::ranges::max(chain_lengths(many, 5'000'000)), 2);
  EXPECT_LE(std::ranges::max(chain_lengths(many, 1000)), bundle_format::most_bases + 1);
}

}  // namespace
}  // namespace cubinet
