// One test for each kind of fault that a parser has had.
#include "audit/read/inputs.h"
#include "compile/relocation.h"
#include "core/expansion.h"
#include "formats/elf.h"
#include "formats/fatbin.h"
#include "fuzz/entry_points.h"
#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;

TEST(Findings, NoMemoryIsTakenForASizeThatTheStoredBytesCannotGive) {
  constexpr std::string_view frame_of_unstated_size{"\x28\xb5\x2f\xfd\0\x58\1\0\0", 9};
  for (const Compression compression : {Compression::lz4, Compression::zstd}) {
    const formats::FatbinEntry entry{.known_kind = true,
                                     .traits = {.compression = compression},
                                     .stored = frame_of_unstated_size,
                                     .expanded_size = 1'000'000};
    std::string buffer;
    EXPECT_THROW(formats::expand(entry, buffer), formats::FormatError);
    EXPECT_EQ(buffer.size(), 0);
  }
}

TEST(Findings, NoMemoryIsTakenForASizeThatACompactFrameCannotGive) {
  const std::string bytes = read_file(built_path("tests/fuzz/seeds/bundle/plain.compact"));
  const BundleView bundle(bytes);
  Image image = *bundle.images().at(0);
  image.expansion->size = bundle_format::largest_fatbin;
  const Decoder unreached = [](auto...) -> int { throw std::logic_error("memory was taken"); };
  EXPECT_THROW(expand_image(bundle, image, unreached), BundleError);
}

TEST(Findings, EveryDetailOfAScanKeepsToTheExpansionLimit) {
  const fs::path input = built_path("tests/audit/samples/resources_13.0.fatbin");
  for (const audit::Detail detail :
       {audit::Detail::outline, audit::Detail::verdicts, audit::Detail::resources})
    EXPECT_TRUE(audit::read_inventory({input}, {.detail = detail, .expansion_limit = 100})
                    .has_fatal_flaw());
}

TEST(Findings, ALibraryWhoseFatbinsAreAllZerosIsLeftAsItIs) {
  std::string library = read_file(built_path("tests/audit/samples/same-major.so"));
  const formats::Bytes fatbins = formats::Elf(library).find_section(".nv_fatbin")->bytes;
  library.replace(formats::Bytes(library).offset_of(fatbins), fatbins.size(), fatbins.size(), '\0');
  EXPECT_TRUE(fuzz::rewriter(library));
}

TEST(Findings, AFileLineOfPtxWithoutAQuotedNameIsLeftAlone) {
  const std::string odd = "\n\t.file\t2 \"b\n\t.file\t3";
  const std::string ptx = odd + "\n\t.file\t1 \"/top/a.cu\"" + odd;
  EXPECT_THAT(compile::files_dated_by_ptxas(ptx), ElementsAre("/top/a.cu"));
  EXPECT_EQ(compile::relocate_ptx(ptx, {.root = "/top"}),
            odd + "\n\t.file\t1 \"a.cu\", 1, 1" + odd);
}

}  // namespace
}  // namespace cubinet::test
