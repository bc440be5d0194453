// Fatbins from `nvcc --concat`, against the cuobjdump that reads them.
#include "audit/fixture.h"
#include "formats/fatbin.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Concat : public Audit {
 protected:
  // In the fatbin's order.
  Arguments cubins_from_cuobjdump(const std::string& file) const {
    Arguments images;
    const std::string listing = must_run({newest_oracle("cuobjdump"), "-xelf", "all", file});
    for (const std::string_view line : lines(listing))
      images.push_back(read(text_after(line, ": ")));
    return images;
  }

  // The first entry is a concatenation of two cubins, and gets `value` at `offset`.
  std::string changed(size_t offset, uint32_t value) const {
    std::string bytes = read_file(sample("concat_two.fatbin"));
    store_little_endian(&bytes.at(formats::fatbin_header_size + offset), value);
    return write("changed.fatbin", bytes);
  }
};

TEST_F(Concat, ImagesAreThoseThatCuobjdumpExtracts) {
  for (const char* name : {"resources_13.5.fatbin", "concat_ptx.fatbin", "concat_two.fatbin"}) {
    SCOPED_TRACE(name);
    const std::string bytes = read_file(sample(name));
    Arguments cubins;
    Arguments texts;
    size_t parts = 0;
    for (const formats::FatbinEntry& entry : formats::read_fatbin(bytes).entries) {
      parts += entry.part ? 1 : 0;
      (entry.traits.target.kind == ImageKind::ptx ? texts : cubins)
          .push_back(formats::expand(entry));
    }
    EXPECT_GE(parts, 2);

    const Arguments expected = cubins_from_cuobjdump(sample(name));
    ASSERT_EQ(cubins.size(), expected.size());
    for (size_t i = 0; i < cubins.size(); ++i) EXPECT_TRUE(cubins[i].starts_with(expected[i])) << i;
    const std::string dump = must_run({newest_oracle("cuobjdump"), "-ptx", sample(name)});
    for (const std::string& text : texts) EXPECT_THAT(dump, HasSubstr(std::string(trim(text))));
  }
}

TEST_F(Concat, InspectSharesOutEveryStoredByte) {
  const std::string file = sample("resources_13.5.fatbin");
  const JsonValue report = JsonValue::parse(cubinet({"inspect", file, "--json"}).out);
  const JsonValue& found = report["files"].items().at(0);
  EXPECT_EQ(found["device_code_size"].u64(), fs::file_size(file) - formats::fatbin_header_size);
  EXPECT_EQ(found["least_driver"].u32(), 620);
  EXPECT_TRUE(found["modules"].items().at(0)["images"].items().back()["concatenated"].flag());
  EXPECT_THAT(cubinet({"inspect", file}).out,
              AllOf(HasSubstr("concatenated"), HasSubstr("sm_107f")));
}

TEST_F(Concat, OnlyADriverAsNewAsTheToolkitIsCertain) {
  const std::string file = sample("concat_two.fatbin");
  EXPECT_EQ(verdict(file, "A100"), "native");
  EXPECT_EQ(verdict(file, "H100@620"), "native");
  EXPECT_EQ(verdict(file, "H100@700"), "native");
  EXPECT_EQ(verdict(file, "H100@615"), "unknown");
  EXPECT_EQ(verdict(file, "H100@570"), "fails");
  EXPECT_EQ(verdict(file, "B200@620"), "fails");
  const Outcome outcome = check({file, "--gpu", "H100@580"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out + outcome.err, AllOf(HasSubstr("`--concat`"), HasSubstr("driver 620")));
}

TEST_F(Concat, AnOldDriverMayNotGetPastItToThePlainCubins) {
  const std::string file = sample("concat_ptx.fatbin");
  EXPECT_EQ(verdict(file, "A100@580"), "unknown");
  EXPECT_EQ(verdict(file, "A100@620"), "native");
  EXPECT_EQ(verdict(file, "B200@620"), "jit");
}

TEST_F(Concat, DiffFindsTheSameKernelsAndTheDoubtAboutOldDrivers) {
  const auto diff = [&](const std::string& gpu) {
    return cubinet({"diff", sample("plain.fatbin"), sample("concat_two.fatbin"), "--gpu", gpu});
  };
  EXPECT_THAT(diff("A100@620"), ExitsWith(0));
  const Outcome old = diff("A100@580");
  EXPECT_THAT(old, ExitsWith(1));
  EXPECT_THAT(old.out + old.err, HasSubstr("may no longer run"));
}

TEST_F(Concat, ExtractWritesAFatbinThatCuobjdumpReads) {
  EXPECT_THAT(
      must_run({built_path("bin/cubinet"), "extract", sample("concat_two.fatbin"), "-o", "x"}),
      HasSubstr("sm_80 sm_90"));
  EXPECT_THAT(must_run({newest_oracle("cuobjdump"), "-lelf", list_folder(path("x")).at(0)}),
              AllOf(HasSubstr("sm_80.cubin"), HasSubstr("sm_90.cubin")));
}

// Offsets in the entry. Each part's header is 80 bytes, with its identifier.
enum : uint8_t {
  list_at = 20,
  version_at = 24,
  whole_size_at = 56,
  count_at = 64,
  list_size_at = 68
};
constexpr size_t first_part = 72;
constexpr size_t second_part = first_part + 80;

TEST_F(Concat, DamageToTheListOfImagesIsAnError) {
  const std::pair<size_t, uint32_t> changes[] = {
      {list_at, 4000},         {count_at, 0},          {count_at, 1},
      {count_at, 3},           {count_at, UINT32_MAX}, {list_size_at, 4},
      {list_size_at, 4000},    {whole_size_at, 100},   {whole_size_at, 900'000},
      {first_part + 8, 0},     {first_part + 8, 9000}, {first_part + 28, 0},
      {first_part + 36, 4000}, {second_part + 4, 8},   {second_part + 4, UINT32_MAX},
      {second_part + 28, 86},  {second_part + 80, 0}};
  for (const auto& [offset, value] : changes) {
    const Outcome outcome = check({changed(offset, value), "--gpu", "A100"});
    EXPECT_THAT(outcome, ExitsWith(2)) << value << " at " << offset;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("CB0211")) << value << " at " << offset;
  }
}

TEST_F(Concat, ALaterFormOfItIsUnknown) {
  EXPECT_EQ(verdict(changed(version_at, 2), "A100"), "unknown");
  EXPECT_EQ(verdict(changed(first_part, 0x0101'0100), "A100"), "unknown");  // one within another
  EXPECT_EQ(verdict(changed(first_part + 40, 0x8011), "A100"), "unknown");  // compressed again
}

}  // namespace
}  // namespace cubinet::test
