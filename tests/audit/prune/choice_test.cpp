// Which images stay, and how they are stored: in objects, archives and bare fatbins.
#include "formats/fatbin.h"
#include "pruning.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Choices : public Prune {
 protected:
  // The targets that are left in `out`.
  Arguments kept_of(const std::string& input, Arguments options) const {
    append(options, {input, "-o", "out"});
    must_prune(options);
    const std::string bytes = input.ends_with(".fatbin") ? read("out") : fatbin_in("out");
    return transformed(formats::read_fatbin(bytes).entries, [](const formats::FatbinEntry& entry) {
      return entry.known_kind ? to_string(entry.traits.target) : "unknown";
    });
  }

  // The sample with one 16-bit field of its first entry's header changed.
  std::string with_field(const std::string& name, size_t offset, uint16_t value) const {
    std::string bytes = fatbin_in(sample(name));
    store_little_endian(&bytes[formats::fatbin_header_size + offset], value);
    return write("changed.fatbin", bytes);
  }
};

TEST_F(Choices, AnObjectGetsTheFatbinThatNvpruneGives) {
  for (const auto& [module, gpu, sm] : {std::tuple("plain", "A100", "80"),
                                        {"plain", "H100", "90"},
                                        {"skips_a100", "L4", "86"},
                                        {"relocatable", "H100", "90"},
                                        {"general", "T4@535", "75"}}) {
    must_prune({sample(module + std::string(".o")), "--gpu", gpu, "-o", "ours.o"});
    const std::string theirs = nvpruned({module}, sm)[0];
    EXPECT_TRUE(fatbin_in("ours.o") == fatbin_in(theirs)) << module;
    EXPECT_LT(size_of("ours.o"), size_of(theirs) + 64);
  }
}

TEST_F(Choices, AnArchiveAndAPartialLinkStillLinkWithEveryLinker) {
  const Arguments modules{"skips_a100", "plain", "from_ampere"};
  const std::string expected = registered(build("expected", nvpruned(modules)));
  Arguments archive{"ar", "rcs", "whole.a", sample("helper.o"), write("notes.txt", "odd")};
  Arguments bsd{"llvm-ar-22", "--format=bsd", "rcs", "bsd.a"};
  Arguments partial{"ld", "-r", "-o", "whole.o"};
  for (Arguments* command : {&archive, &bsd, &partial}) {
    append(*command, objects(modules));
    must_run(*command);
  }
  ASSERT_EQ(fit("whole.a", "pruned.a"), "shrunk");
  ASSERT_EQ(fit("whole.o", "pruned.o"), "shrunk");
  ASSERT_EQ(fit("bsd.a", "zeroed.a"), "zeroed");
  EXPECT_EQ(must_run({"ar", "p", "pruned.a", "notes.txt"}), "odd");
  for (const std::string linker : {"-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld"}) {
    EXPECT_TRUE(registered(build("a", {"pruned.o"}, {linker})) == expected);
    build("b", {"-Wl,-u,_Z5scalePffi", "pruned.a"}, {linker});  // through the symbol table
    EXPECT_THAT(registered("b"), testing::StartsWith(fatbin_in("plain.nvpruned.o")));
  }
  build("c", {"-Wl,--whole-archive", "zeroed.a", "-Wl,--no-whole-archive"}, {"-fuse-ld=lld"});
  EXPECT_TRUE(registered("c") == expected);
  must_run({"ar", "d", "pruned.a", "notes.txt"});  // at which cuobjdump would stop
  EXPECT_THAT(images_in("pruned.a"),
              ElementsAre("sm_80.ptx", "sm_90.cubin", "sm_90.cubin", "sm_90.cubin"));
}

TEST_F(Choices, InAnObjectAFatbinThatAnInstructionNamesKeepsItsOffset) {
  must_run({"ld", "-r", "-o", "whole.o", embed("a", "skips_a100"),
            embed("held", "general", {"-DIN_CODE"}), embed("b", "from_ampere")});
  ASSERT_EQ(fit("whole.o", "pruned.o"), "shrunk");
  const Arguments parts = nvpruned({"skips_a100", "general", "general", "from_ampere"});
  EXPECT_TRUE(registered(build("program", {"pruned.o"})) ==
              join(transformed(parts, [&](auto& part) { return fatbin_in(part); }), ""));
}

TEST_F(Choices, PtxStaysOnlyForAPoolThatNeedsItOrWhenAskedFor) {
  const std::string plain = sample("plain.o");
  EXPECT_THAT(kept_of(plain, {"--gpu", "L4", "--gpu", "H100"}), ElementsAre("sm_80", "sm_90"));
  EXPECT_THAT(kept_of(plain, {"--gpu", "B200"}), ElementsAre("compute_90"));
  EXPECT_THAT(kept_of(plain, {"--gpu", "A100", "--keep-ptx"}), ElementsAre("sm_80", "compute_90"));
  EXPECT_THAT(kept_of(plain, {"--arch", "90"}), ElementsAre("compute_90", "sm_90"));
  EXPECT_THAT(kept_of(plain, {"--arch", "90-real"}), ElementsAre("sm_90"));
  EXPECT_THAT(kept_of(plain, {"--gpu", "sm_150"}), ElementsAre("compute_90"));
}

TEST_F(Choices, ImagesThatOnlyMayBePickedStayToo) {
  EXPECT_THAT(kept_of(sample("helper.o"), {"--gpu", "sm_87"}), ElementsAre("compute_80", "sm_80"));
  EXPECT_THAT(kept_of(sample("lto.o"), {"--gpu", "H100"}), ElementsAre("lto_80"));
  // nvlink takes the nearer PTX, and the driver the cubin.
  must_run({nvcc("12.9"), "-dc", "-gencode=arch=compute_75,code=sm_75",
            "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_89,code=compute_89",
            source_path("tests/data/verdicts/plain.cu"), "-o", "both.o"});
  EXPECT_THAT(kept_of("both.o", {"--gpu", "L4"}),
              testing::UnorderedElementsAre("sm_80", "compute_89"));
}

TEST_F(Choices, WhatIsNotUnderstoodStays) {
  const Arguments hopper{"--gpu", "H100"};
  EXPECT_THAT(kept_of(with_field("general.o", 0, 0x400), hopper), ElementsAre("unknown", "sm_90"));
  EXPECT_THAT(kept_of(with_field("general.o", 46, 0x4000), hopper), ElementsAre("sm_75", "sm_90"));
  EXPECT_THAT(kept_of(with_field("general.o", 0, 0x20), hopper),
              ElementsAre("unknown", "sm_80", "sm_90"));
  EXPECT_THAT(kept_of(sample("concat_two.fatbin"), hopper), ElementsAre("sm_80", "sm_90"));

  std::string object = read(sample("general.o"));
  object[object.find(formats::fatbin_signature) + 4] = 2;
  const Outcome outcome = prune({write("newer.o", object), "--gpu", "H100", "-o", "out.o"});
  EXPECT_THAT(outcome.out, HasSubstr("left alone: a fatbin has version 2"));
  EXPECT_THAT(outcome.err, HasSubstr("warning[CB0612]"));
  EXPECT_TRUE(read("out.o") == object);
}

TEST_F(Choices, AModuleThatServesNoPoolKeepsOneImageAndStillFailsItsCheck) {
  EXPECT_THAT(kept_of(sample("relic.o"), {"--gpu", "H100"}), testing::SizeIs(1));
  EXPECT_EQ(verdict("out", "H100"), "fails");
  EXPECT_THAT(prune({sample("relic.o"), "--gpu", "H100", "-o", "out"}).err,
              HasSubstr("warning[CB0610]: the input has no image for pool `H100`"));
}

TEST_F(Choices, AStubThatCheckCouldNoLongerSeeGetsAWarning) {
  const std::string library = sample("empty-body.so");
  ASSERT_EQ(verdict(library, "A100"), "stub");
  EXPECT_THAT(
      prune({library, "--gpu", "A100", "-o", "out.so"}).err,
      HasSubstr("warning[CB0204]: `empty-body.so` has kernels that do nothing on pool `A100`"));
  EXPECT_EQ(prune({library, "--gpu", "H100", "-o", "out.so"}).err, "");
}

TEST_F(Choices, ZstdIsUsedOnlyWhereEveryDriverAndLinkerReadsIt) {
  const auto compression = [&](const std::string& module, const Arguments& options) {
    kept_of(sample(module), options);
    const std::string bytes = fatbin_in("out");
    return formats::read_fatbin(bytes).entries.back().traits.compression;
  };
  EXPECT_EQ(compression("plain.o", {"--gpu", "H100"}), Compression::none);
  EXPECT_EQ(compression("plain.o", {"--gpu", "A100@535", "--gpu", "H100@570"}), Compression::none);
  EXPECT_EQ(compression("plain.o", {"--gpu", "H100@570", "--no-recompress"}), Compression::none);
  EXPECT_EQ(compression("plain.o", {"--gpu", "H100@550"}), Compression::zstd);
  must_run({oracle("cuobjdump"), "-xelf", "all", "out"});
  const std::string theirs = fatbin_in(nvpruned({"plain"})[0]);
  EXPECT_TRUE(read("out.1.sm_90.cubin") ==
              formats::expand(formats::read_fatbin(theirs).entries[0]));
  EXPECT_EQ(compression("only_ptx.o", {"--gpu", "B200"}), Compression::zstd);

  must_run({nvcc("12.4"), "-dc", "-arch=sm_90", source_path("tests/data/verdicts/plain.cu"), "-o",
            "old.o"});
  must_prune({"old.o", "--gpu", "H100@580", "-o", "pruned.o"});
  must_run({nvcc("12.4"), "-dlink", "-arch=sm_90", "pruned.o", "-o", "link.o"});
  EXPECT_THAT(must_run({oracle("cuobjdump"), "-sass", "link.o"}), HasSubstr("_Z5scalePffi"));
}

TEST_F(Choices, PruningTwiceChangesNothingAndSaysSo) {
  link("whole.so", {"skips_a100", "general"});
  must_prune({"whole.so", "--gpu", "H100@570", "-o", "once.so"});
  EXPECT_THAT(prune({"once.so", "--gpu", "H100@570", "-o", "twice.so"}).err,
              HasSubstr("nothing in `once.so` can be pruned"));
  EXPECT_TRUE(read("once.so") == read("twice.so"));
}

TEST_F(Choices, FatbinsInOtherSectionsAreLeftAlone) {
  link("whole.so", {"general"});
  must_run(
      {"objcopy", "--rename-section", ".nv_fatbin=.ldata", "-R", ".nvFatBinSegment", "whole.so"});
  EXPECT_THAT(prune({"whole.so", "--gpu", "H100", "-o", "out.so"}).out,
              HasSubstr("left alone: its device code is not in"));
  EXPECT_TRUE(read("out.so") == read("whole.so"));
}

TEST_F(Choices, BadInputsAndOptionsGetAnErrorAndWriteNothing) {
  link("whole.so", {"general"});
  const std::string whole = read("whole.so");
  write("cut.so", whole.substr(0, whole.size() / 2));
  std::string packed = read(sample("only_ptx.o"));
  packed.replace(packed.find(formats::fatbin_signature) + 200, 40, 40, '\xff');
  write("packed.o", packed);
  must_run({"tar", "cf", "all.tar", "whole.so"});
  must_run({"ar", "rcsT", "thin.a", sample("general.o")});
  fs::create_hard_link(path("whole.so"), path("same.so"));
  const std::vector<std::pair<Arguments, const char*>> cases{
      {{"cut.so", "-o", "out"}, "is cut short or damaged"},
      {{"packed.o", "--gpu", "B200@580", "--assemble", "-o", "out"}, "is cut short or damaged"},
      {{write("notes.txt", "hello"), "-o", "out"}, "found no CUDA code"},
      {{"thin.a", "-o", "out"}, "is a thin archive"},
      {{"whole.so", "--exclude", "hole.so", "-o", "out"}, "matches nothing"},
      {{"all.tar", "-o", "out"}, "unpack it"},
      {{"/dev/null", "-o", "out"}, "neither a file nor a folder"},
      {{"whole.so"}, "`--output` is required"},
      {{"whole.so", "-o", "same.so"}, "is the input"},
      {{"whole.so", "-o", "/dev/null"}, "not a regular file"},
      {{"whole.so", "--in-place", "-o", "out"}, "cannot be combined"},
      {{"whole.so", "--nvcc", "nvcc", "-o", "out"}, "only with `--assemble`"},
      {{OPS_BUNDLE, "--assemble", "-o", "out"}, "does not take a bundle"}};
  const Arguments before = names_in(".");
  for (auto [arguments, words] : cases) {
    append(arguments, {"--gpu", "H100"});
    const Outcome outcome = prune(arguments);
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
  EXPECT_EQ(names_in("."), before);
  EXPECT_TRUE(read("whole.so") == whole);
}

}  // namespace
}  // namespace cubinet::test
