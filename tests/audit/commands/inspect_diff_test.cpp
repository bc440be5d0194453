#include "audit/fixture.h"
#include "formats/fatbin.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::ContainsRegex;
using Inspect = Audit;

TEST_F(Inspect, SummarisesTargetsVersionsCompressionAndDriver) {
  const Outcome outcome = cubinet({"inspect", sample("resources_13.0.fatbin")});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out,
              AllOf(ContainsRegex("PTX version +9.0"), ContainsRegex("compression +zstd"),
                    ContainsRegex("least driver +driver 580"), ContainsRegex("sm_100f +1 .*█"),
                    HasSubstr("compute_90a")));
}

TEST_F(Inspect, GoesDownToDemangledKernelsAndListsTheLargest) {
  const std::string file = sample("resources_12.9.fatbin");
  EXPECT_THAT(cubinet({"inspect", file, "--modules"}).out, HasSubstr("sm_120a"));
  EXPECT_THAT(
      cubinet({"inspect", file, "--match", "ops::"}).out,
      AllOf(ContainsRegex(R"(1200 +160 +128 +void ops::scale<float>\(float\*, char, double\))"),
            Not(HasSubstr("fill"))));
  EXPECT_THAT(cubinet({"inspect", file, "--largest", "1"}).out,
              AllOf(HasSubstr("ops::scale<float>"), Not(HasSubstr("fill"))));
}

TEST_F(Inspect, WarnsAsDeviceCodeNearsTheLinkLimit) {
  const std::string whole = read_file(sample("plain.fatbin"));
  std::string big = whole.substr(0, formats::fatbin_header_size) +
                    std::string(formats::read_fatbin(whole).entries[0].bytes.view());
  constexpr uint64_t padding = 1'700'000'000;
  const uint64_t sizes[] = {big.size() - formats::fatbin_header_size + padding,
                            formats::Bytes(big).u64(24) + padding};
  big.replace(8, 8, reinterpret_cast<const char*>(&sizes[0]), 8)
      .replace(24, 8, reinterpret_cast<const char*>(&sizes[1]), 8);
  fs::resize_file(write("big.fatbin", big), big.size() + padding);
  const Outcome outcome = cubinet({"inspect", "big.fatbin"});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("79% of the 2 GB"));
}

class ToolkitLibrary : public Audit, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Real, ToolkitLibrary,
                         testing::Values("libcudadevrt.a", "libcublas.so", "libcurand.so"));

TEST_P(ToolkitLibrary, HasAsManyImagesAsCuobjdumpLists) {
  const std::string library = fs::path(CUDA_LIBRARY_DIR) / GetParam();
  const std::string listing = must_run({oracle("cuobjdump"), "-all", "-lelf", "-lptx", library});
  std::map<std::string, size_t> expected;
  for (const std::string_view line : lines(listing))
    if (line.starts_with("ELF file") || line.starts_with("PTX file"))
      ++expected[line[0] == 'E' ? "cubin" : "ptx"];

  const JsonValue report = JsonValue::parse(cubinet({"inspect", library, "--json"}).out);
  std::map<std::string, size_t> found;
  for (const JsonValue& module : report["files"].items().at(0)["modules"].items())
    for (const JsonValue& image : module["images"].items())
      if (contains(module["section"].text(), "fatbin") && image["kind"].text() != "lto")
        ++found[image["kind"].text()];
  EXPECT_THAT(expected, Not(IsEmpty()));
  EXPECT_EQ(found, expected);
}

class Diff : public Audit {
 protected:
  Outcome diff(const std::string& before, const std::string& after,
               const Arguments& more = {}) const {
    Arguments arguments{"diff", sample(before), sample(after)};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return cubinet(arguments);
  }
};

TEST_F(Diff, NamesTheGpusLostAndExitsWithOne) {
  const Outcome outcome = diff("plain.o", "same-major.so");
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out,
              AllOf(ContainsRegex("sm_90 +Hopper +native, driver 525 +fails +GPU lost"),
                    HasSubstr("CB0220"), ContainsRegex("compute_90 +[0-9]+ B +- +-")));
}

TEST_F(Diff, AGainOrNoChangeIsNoLoss) {
  const Outcome outcome = diff("same-major.so", "plain.o");
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out, HasSubstr("GPU gained"));
  EXPECT_THAT(diff("empty-body.so", "empty-body.so"), ExitsWith(0));
  EXPECT_THAT(diff("plain.o", "same-major.so", {"--gpu", "A100"}), ExitsWith(0));
}

TEST_F(Diff, NeedingANewerDriverIsALossUnlessTheFleetHasIt) {
  const Outcome outcome = diff("same-major.so", "compression-known.so");
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, HasSubstr("the least driver rises from 525 to 550"));
  EXPECT_THAT(diff("same-major.so", "compression-known.so", {"--gpu", "A100@550"}), ExitsWith(0));
  EXPECT_THAT(diff("compression-known.so", "same-major.so").out, HasSubstr("older drivers gained"));
}

TEST_F(Diff, NativeTurnedToJitIsALossUnlessAllowed) {
  const Outcome outcome = diff("plain.o", "plain.ptx", {"--gpu", "H100@580", "--json"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(codes_in(JsonValue::parse(outcome.out)), ElementsAre("CB0222"));
  EXPECT_THAT(diff("plain.o", "plain.ptx", {"--gpu", "H100@580", "--allow", "jit"}), ExitsWith(0));
}

TEST_F(Diff, NamesNewStubs) {
  const Outcome outcome = diff("plain.o", "empty-body.so", {"--gpu", "A100@580"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("CB0223"), HasSubstr("`square`")));
}

TEST_F(Diff, SeesALossThatLeavesTheVerdictAsItWas) {
  for (const std::string side : {"old", "new"}) copy("empty-body.so", side + "/libstub.so");
  copy("same-major.so", "old/libscale.so.1");
  copy("higher-minor.so", "new/libscale.so.2");
  const Outcome outcome = cubinet({"diff", "old", "new", "--gpu", "A100@580"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("stub +stub +1 kernel lost"), HasSubstr("`scale`")));
}

}  // namespace
}  // namespace cubinet::test
