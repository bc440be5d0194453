// Tile IR and the cubins made from it, against cuobjdump.
#include <set>

#include "audit/fixture.h"
#include "formats/fatbin.h"
#include "formats/tile_ir.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using namespace std::string_literals;
using testing::UnorderedElementsAreArray;

class Tile : public Audit {
 protected:
  static Arguments symbols_in(formats::Bytes bytecode) {
    Arguments symbols;
    for (const formats::TileKernel& kernel : formats::read_tile_kernels(bytecode))
      symbols.emplace_back(kernel.symbol);
    return symbols;
  }

  std::string bytecode_with(size_t offset, char value) const {
    std::string bytes = read_file(sample("tiles.tilebc"));
    bytes.at(offset) = value;
    return write("changed", bytes);
  }
};

TEST_F(Tile, EntriesAndKernelsAreThoseThatCuobjdumpSees) {
  const std::string dump =
      must_run({newest_oracle("cuobjdump"), "-symbols", sample("tiles.fatbin")});
  Arguments expected;
  std::set<std::string> kernels;
  std::string prefix;
  for (const std::string_view line : lines(dump)) {
    if (line.starts_with("Fatbin ")) prefix = contains(line, "tile ir") ? "tile_" : "sm_";
    if (line.starts_with("arch = sm_")) expected.push_back(prefix + std::string(line.substr(10)));
    if (contains(line, " ENTRY ")) kernels.emplace(split(line, " ").back());
  }
  ASSERT_EQ(kernels.size(), 3);

  const std::string bytes = read_file(sample("tiles.fatbin"));
  Arguments found;
  for (const formats::FatbinEntry& entry : formats::read_fatbin(bytes).entries) {
    found.push_back(to_string(entry.traits.target));
    if (entry.traits.target.kind != ImageKind::tile) continue;
    const std::string bytecode = formats::expand(entry);
    EXPECT_EQ(to_string(entry.traits.toolkit), newest_toolkit);
    EXPECT_THAT(symbols_in(bytecode), UnorderedElementsAreArray(kernels));
  }
  EXPECT_THAT(found, AllOf(Contains("tile_90"), testing::Eq(expected)));
}

TEST_F(Tile, TheLayoutBefore13Point5IsRead) {
  const std::string bytecode =
      "\x7fTileIR\0\x0d\x03\0\0"
      "\x02\x1b\x03"
      "\0\0\x06\0\x0b\x01\0\x03\x01\x01\x10"  // a kernel with a hint
      "\x01\0\0\0\x01\x10"                    // a function
      "\x02\0\x02\0\x03\x5c\0\0\xcb"
      "\x01\x13\x03\xcb\xcb\xcb\0\0\0\0\x01\0\0\0\x02\0\0\0"
      "abc\0"s;
  EXPECT_THAT(symbols_in(bytecode), ElementsAre("a", "c"));
  EXPECT_FALSE(formats::read_tile_kernels(bytecode)[0].only_returns());
  EXPECT_TRUE(formats::read_tile_kernels(bytecode)[1].only_returns());
}

TEST_F(Tile, MachineCodeIsCertainOnlyOnADriverAsNewAsTheToolkit) {
  const std::string file = sample("tiles.o");
  EXPECT_EQ(verdict(file, "A100"), "native");
  EXPECT_EQ(verdict(file, "A100@620"), "native");
  EXPECT_EQ(verdict(file, "A100@615"), "unknown");
  EXPECT_EQ(verdict(file, "A100@570"), "fails");
  // No header says that these cubins are special.
  const JsonValue report = JsonValue::parse(cubinet({"inspect", file, "--json"}).out);
  EXPECT_EQ(report["files"].items().at(0)["least_driver"].u32(), 620);
}

TEST_F(Tile, ADriverCompilesTileIrForLaterGpus) {
  const std::string file = sample("tiles.fatbin");
  EXPECT_EQ(verdict(file, "B200@620"), "jit");
  EXPECT_EQ(verdict(file, "B200@580"), "unknown");
  EXPECT_EQ(verdict(file, "T4"), "fails");
  const Outcome outcome = check({file, "--gpu", "B200"});
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("tile_90 (Tile IR 13.5)"));
  EXPECT_EQ(verdict(sample("tiles.tilebc"), "A100@620"), "jit");
}

TEST_F(Tile, AGpuWithoutTileCodeLacksThoseKernels) {
  EXPECT_EQ(verdict(sample("tiles.o"), "T4"), "partial");
  const Outcome outcome = check({sample("tiles.o"), "--gpu", "T4"});
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("they need compute capability 8.0 or later"));
}

TEST_F(Tile, TheFlagAloneCostsNoGpuOrDriver) {
  EXPECT_EQ(verdict(sample("no_tiles.o"), "T4@580"), "native");
  EXPECT_EQ(verdict(sample("no_tiles.o"), "A100@580"), "native");
  EXPECT_THAT(cubinet({"inspect", sample("no_tiles.o"), "--kernels"}).out,
              AllOf(HasSubstr("ordinary"), Not(HasSubstr("dummy"))));
}

TEST_F(Tile, AKernelThatAGuardEmptiesIsAStub) {
  EXPECT_EQ(verdict(sample("tiles_guarded.fatbin"), "A100"), "stub");
  EXPECT_EQ(verdict(sample("tiles_guarded.fatbin"), "H100"), "jit");
}

TEST_F(Tile, DiffCountsTileKernels) {
  const Outcome outcome = cubinet(
      {"diff", sample("tiles.fatbin"), sample("tiles_guarded.fatbin"), "--gpu", "A100@620"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out + outcome.err,
              AllOf(HasSubstr("1 new stub kernel"), HasSubstr("`guarded`")));
}

TEST_F(Tile, ExtractWritesTheTileModuleToo) {
  must_run({built_path("bin/cubinet"), "extract", sample("tiles.o"), "-o", "x"});
  const std::vector<fs::path> files = list_folder(path("x"));
  ASSERT_EQ(files.size(), 2);
  EXPECT_THAT(must_run({newest_oracle("cuobjdump"), "-symbols", files[1]}), HasSubstr("guarded"));
}

TEST_F(Tile, AWipedTileModuleIsMissed) {
  std::string object = read_file(sample("tiles.o"));
  const size_t at = object.rfind(formats::fatbin_signature);
  std::fill_n(&object[at], formats::read_fatbin(formats::Bytes(object).from(at)).bytes.size(),
              '\0');
  EXPECT_THAT(check({write("wiped.o", object), "--gpu", "A100"}), ExitsWith(2));
}

TEST_F(Tile, NoCutOfTheBytecodeIsRead) {
  const std::string whole = read_file(sample("tiles.tilebc"));
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THROW(formats::read_tile_kernels(formats::Bytes(whole).slice(0, size)),
                 formats::FormatError)
        << size;
}

TEST_F(Tile, ALaterVersionIsReadIfItCanBeAndUnknownIfNot) {
  constexpr size_t minor_at = 9;
  const std::string later = bytecode_with(minor_at, 9);
  EXPECT_EQ(verdict(later, "A100"), "jit");
  EXPECT_EQ(verdict(later, "A100@620"), "unknown");
  EXPECT_EQ(verdict(write("cut", read(later).substr(0, 100)), "A100"), "unknown");
  EXPECT_EQ(verdict(bytecode_with(minor_at + 1, 1), "A100"), "unknown");  // preview features

  // After the sections' header, the count, and the first function's name and type.
  const size_t flags_at = read_file(sample("tiles.tilebc")).find("\x03\0"s, 14) + 3;
  EXPECT_EQ(verdict(bytecode_with(flags_at, 0x12), "A100"), "unknown");
  EXPECT_EQ(verdict(bytecode_with(flags_at + 2, 99), "A100"), "unknown");  // its first attribute
}

}  // namespace
}  // namespace cubinet::test
