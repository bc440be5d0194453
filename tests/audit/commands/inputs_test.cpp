// Every kind of input is known by its content, and none is skipped in silence.
#include <fmt/core.h>

#include "audit/fixture.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using Inputs = Audit;

TEST_F(Inputs, BareImagesAreReadWhateverTheirName) {
  for (const auto& [name, expected] : {std::pair("plain.o", "native"),
                                       {"plain.fatbin", "native"},
                                       {"plain.cubin", "native"},
                                       {"plain.ptx", "jit"}}) {
    copy(name, "notes.txt");
    EXPECT_EQ(verdict("notes.txt", "A100@575"), expected) << name;
  }
}

TEST_F(Inputs, FatbinsAndCubinsInOrdinaryDataAreFoundOnAnyHost) {
  write("data.s", fmt::format(".section .rodata\n.byte 1\n.incbin \"{}\"\n.data\n.incbin \"{}\"\n",
                              sample("plain.fatbin"), sample("plain.cubin")));
  must_run({"clang", "--target=aarch64-linux-gnu", "-c", "data.s"});
  EXPECT_THAT(cubinet({"inspect", "data.o"}).out,
              AllOf(HasSubstr("aarch64"), HasSubstr("4 images in 2 modules")));
  EXPECT_EQ(verdict("data.o", "H100"), "partial");

  write("model.bin", std::string(65530, 'x') + read_file(sample("plain.fatbin")));
  must_run({"gzip", "model.bin"});
  EXPECT_EQ(verdict("model.bin.gz", "H100"), "native");
}

TEST_F(Inputs, StaticAndThinArchivesAreOneFileWithEveryObject) {
  copy("plain.o", "objects/a_rather_long_object_name.o");
  copy("lto.o", "objects/b.o");
  for (const std::string flags : {"rcs", "rcsT"}) {
    must_run({"ar", flags, flags + ".a", "objects/a_rather_long_object_name.o", "objects/b.o"});
    EXPECT_THAT(paths_in(flags + ".a"), ElementsAre(flags + ".a"));
    EXPECT_THAT(check({flags + ".a", "--gpu", "T4"}).out,
                AllOf(HasSubstr("a_rather_long_object_name.o"), HasSubstr("b.o")));
  }
  fs::remove(path("objects/b.o"));
  EXPECT_THAT(check({"rcsT.a", "--gpu", "A100"}), ExitsWith(2));
}

TEST_F(Inputs, ArchivesAreOpenedWithAnyCompressionAndToAnyOrdinaryDepth) {
  copy("same-major.so", "pkg/lib/libé.so");
  for (const std::string option : {"--gzip", "--bzip2", "--xz", "--zstd", "--lzma"}) {
    must_run({"tar", option, "-cf", "packed", "-C", "pkg", "."});
    EXPECT_THAT(paths_in("packed"), ElementsAre("packed!lib/libé.so")) << option;
  }
  must_run({"zip", "-q0", "a.conda", "packed"});
  must_run({"zip", "-q", "pkg/b.whl", "a.conda"});
  fs::remove_all(path("pkg/lib"));
  write("pkg/DEBIAN/control",
        "Package: p\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\n");
  must_run({"dpkg-deb", "-Zxz", "--build", "pkg", "c.deb"});
  EXPECT_THAT(paths_in("c.deb"), ElementsAre("c.deb!data.tar.xz!b.whl!a.conda!packed!lib/libé.so"));
  EXPECT_EQ(verdict("c.deb", "A100"), "native");
}

TEST_F(Inputs, OlderArchiveFormatsAndEveryLzmaLevelAreOpened) {
  copy("plain.ptx", "k.ptx");
  must_run({"tar", "--format=v7", "-cf", "v7", "k.ptx"});
  EXPECT_THAT(paths_in("v7"), ElementsAre("v7!k.ptx"));
  for (const std::string level : {"-0", "-7"}) {
    write("packed", must_run({"xz", "--format=lzma", level, "-c", "k.ptx"}));
    EXPECT_EQ(verdict("packed", "A100"), "jit") << level;
  }
}

TEST_F(Inputs, AnArchiveAfterAScriptOrAProgramIsReadOrUnknown) {
  copy("plain.ptx", "k.ptx");
  must_run({"zip", "-q", "k.zip", "k.ptx"});
  const std::string script = "#!/bin/sh\necho unpacking\nexit\n";
  write("zip.sh", script + read("k.zip"));
  EXPECT_EQ(verdict("zip.sh", "A100"), "jit");
  write("tar.run", script + must_run({"tar", "-cz", "k.ptx"}));
  EXPECT_EQ(verdict("tar.run", "A100"), "unknown");
  write("program", read_file(sample("same-major.so")) + read("k.zip"));
  EXPECT_EQ(verdict("program", "A100"), "unknown");
}

TEST_F(Inputs, PtxThatStopsInADeclarationIsDamaged) {
  const std::string whole = read_file(sample("plain.ptx"));
  write("cut.ptx", whole.substr(0, whole.find(".entry") + 3));
  EXPECT_THAT(check({"cut.ptx", "--gpu", "A100"}).err, HasSubstr("cut short"));
}

TEST_F(Inputs, NothingToLaunchIsAWarningAndInADiffALoss) {
  write("none.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n");
  EXPECT_THAT(check({"none.ptx", "--gpu", "A100"}).out, HasSubstr("nothing to launch on A100"));
  EXPECT_THAT(cubinet({"diff", sample("plain.o"), "none.ptx", "--gpu", "A100"}), ExitsWith(1));
  EXPECT_THAT(cubinet({"diff", "none.ptx", sample("plain.ptx"), "--gpu", "A100"}), ExitsWith(0));
}

TEST_F(Inputs, ABundleOfWhichNothingWasBuiltHasNoCudaCode) {
  write("k.cu", "__global__ void k(int* p) { *p = 1; }\n");
  write("cubinet.toml",
        "[bundle]\nname = 'ops'\narchitectures = '80'\n"
        "[[module]]\nname = 'k'\nsource = 'k.cu'\nrequires = 'sm_90a'\noptional = true\n");
  ASSERT_THAT(cubinet({"build", "cubinet.toml", "--nvcc", nvcc(), "-o", "ops.cubinet"}),
              ExitsWith(0));
  const Outcome outcome = check({"ops.cubinet", "--gpu", "A100"});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, HasSubstr("none was built"));
}

TEST_F(Inputs, AContainerImageIsJudgedByWhatItsLastLayerLeaves) {
  for (const std::string name : {"kept", "replaced", "deleted", "emptied/old", "cached"})
    copy("higher-minor.so", "one/" + name);
  fs::create_hard_link(path("one/cached"), path("one/linked"));
  copy("same-major.so", "two/replaced");
  for (const std::string name : {".wh.deleted", ".wh.cached", "emptied/.wh..wh..opq"})
    write("two/" + name, "");
  fs::create_directories(path("image/blobs/sha256"));
  must_run({"tar", "--sort=name", "-czf", "image/blobs/sha256/b", "-C", "one", "."});
  must_run({"tar", "-cf", "image/blobs/sha256/a", "-C", "two", "."});
  const auto expect_three = [&](const std::string& input) {
    using testing::EndsWith;
    EXPECT_THAT(paths_in(input),
                testing::UnorderedElementsAre(EndsWith("a!replaced"), EndsWith("b!kept"),
                                              EndsWith("b!cached")));
  };

  write("image/manifest.json", R"([{"Layers": ["blobs/sha256/b", "blobs/sha256/a"]}])");
  must_run({"tar", "-cf", "saved.tar", "-C", "image", "."});
  expect_three("saved.tar");
  fs::remove(path("image/manifest.json"));
  write("image/blobs/sha256/c", R"({"layers": [{"digest": "sha256:b"}, {"digest": "sha256:a"}]})");
  expect_three("image");
}

TEST_F(Inputs, AFolderCountsEachLibraryOnceAndFollowsLinksOut) {
  copy("same-major.so", "venv/lib/libx.so.1.2");
  copy("plain.o", "store/package/y.o");
  fs::create_symlink("libx.so.1.2", path("venv/lib/libx.so"));
  fs::create_symlink("lib", path("venv/lib64"));
  fs::create_symlink("..", path("venv/up"));
  fs::create_symlink("nowhere", path("venv/dangling"));
  fs::create_symlink("../store/package", path("venv/package"));
  must_run({"mkfifo", "venv/pipe"});
  EXPECT_THAT(paths_in("venv"), ElementsAre("venv/lib/libx.so.1.2", "venv/package/y.o"));
}

TEST_F(Inputs, ANewEntryKindFlagOrVersionIsUnknown) {
  constexpr size_t entry = 16;
  for (const auto& [offset, value] :
       {std::pair<size_t, char>(entry, 0x40), {entry + 45, 1}, {4, 2}}) {
    std::string fatbin = read_file(sample("plain.fatbin"));
    fatbin[offset] = value;
    write("new.fatbin", fatbin);
    EXPECT_EQ(verdict("new.fatbin", "A100"), "unknown") << offset;
    EXPECT_THAT(codes_in(check_json({"new.fatbin", "--gpu", "A100"})), Contains("CB0210"));
  }
}

TEST_F(Inputs, NoCudaCodeAtAllExitsWithTwo) {
  write("empty/notes.txt", "nothing");
  for (const std::string& input :
       Arguments{"empty", "empty/notes.txt", built_path("bin/cubinet")}) {
    const Outcome outcome = check({input, "--gpu", "A100", "--json"});
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(codes_in(JsonValue::parse(outcome.out)), ElementsAre("CB0213"));
  }
  EXPECT_THAT(check({"empty", sample("plain.o"), "--gpu", "A100"}).out,
              HasSubstr("no CUDA code in `empty`"));
  EXPECT_THAT(check({"missing", sample("plain.o"), "--gpu", "A100"}), ExitsWith(2));
}

TEST_F(Inputs, NoOptionExcusesADamagedFile) {
  copy("same-major.so", "in/good.so");
  write("in/cut.so", read("in/good.so").substr(0, 5000));
  const Outcome outcome =
      check({"in", "--gpu", "A100", "--allow", "unknown", "--write-baseline", "base.json"});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, HasSubstr("`cut.so` is cut short or damaged"));
  EXPECT_FALSE(fs::exists(path("base.json")));
  EXPECT_THAT(cubinet({"extract", "in", "-o", "out"}), ExitsWith(2));
  EXPECT_FALSE(fs::exists(path("out")));
}

TEST_F(Inputs, EndlessNestingAndExpansionAreRefused) {
  copy("plain.o", "layer");
  for (int i = 0; i < 17; ++i) write("layer", must_run({"gzip", "-c", "layer"}));
  EXPECT_THAT(check({"layer"}).err, HasSubstr("nested more than 16 deep"));

  fs::resize_file(write("zeros", ""), uint64_t{100} << 30);
  must_run({"tar", "--sparse", "-cf", "bomb.tar", "zeros"});
  const Outcome outcome = check({"bomb.tar"});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.err, HasSubstr("more than the limit of 16.0 GB"));
}

TEST_F(Inputs, TheAdviceOnNestingWorks) {
  copy("plain.o", "layer");
  for (int i = 0; i < 17; ++i) write("layer", must_run({"gzip", "-c", "layer"}));
  EXPECT_THAT(check({"layer", "--gpu", "H100", "--max-expanded", "1000"}).err,
              AllOf(HasSubstr("CB0212"), HasSubstr("unpack its outer layers"),
                    Not(HasSubstr("--max-expanded"))));
  write("inner", must_run({"gzip", "-dc", "layer"}));
  EXPECT_EQ(verdict("inner", "H100"), "native");
}

TEST_F(Inputs, TheAdviceOnSizeWorksAndNamesOnlyOptionsThatTheCommandHas) {
  copy("plain.o", "in/plain.o");
  fs::resize_file(write("in/zeros", ""), 1'100'000'000);
  must_run({"tar", "--sparse", "-cf", "large.tar", "in"});
  const auto check_within = [&](const char* input, const char* gigabytes) {
    return check({input, "--gpu", "H100", "--max-expanded", gigabytes});
  };
  EXPECT_THAT(check_within("large.tar", "1").err,
              HasSubstr("unpack it yourself and give the folder, or raise `--max-expanded`"));
  EXPECT_THAT(check_within("large.tar", "2"), ExitsWith(0));
  EXPECT_THAT(check_within("in", "1"), ExitsWith(0));

  fs::resize_file(path("in/zeros"), uint64_t{100} << 30);
  must_run({"tar", "--sparse", "-cf", "bomb.tar", "in"});
  EXPECT_THAT(cubinet({"prune", "bomb.tar", "--gpu", "H100", "--dry-run"}).err,
              HasSubstr("give the folder, or use `cubinet check` and raise its `--max-expanded`"));
}

TEST_F(Inputs, TheAdviceOnALongStreamWorks) {
  fs::resize_file(write("long", ""), 1'100'000'000);
  const auto check_stream = [&](const std::string& options) {
    return run({"sh", "-c", R"(cat long | "$0" check - "$1" --gpu H100 )" + options,
                built_path("bin/cubinet"), sample("plain.o")});
  };
  EXPECT_THAT(
      check_stream("").err,
      HasSubstr("save it to a file and give that, or raise `--max-expanded` above its size"));
  EXPECT_THAT(check_stream("--max-expanded 2"), ExitsWith(0));
  EXPECT_THAT(check({"long", sample("plain.o"), "--gpu", "H100"}), ExitsWith(0));
}

TEST_F(Inputs, ExtractWritesAnyModuleAsAFatbinThatCuobjdumpReads) {
  copy("plain.o", "plain.o");
  must_run({"zip", "-q", "a.whl", "plain.o"});
  ASSERT_THAT(cubinet({"extract", "a.whl", "-o", "out"}), ExitsWith(0));
  EXPECT_THAT(must_run({oracle("cuobjdump"), "-lelf", "-lptx", "out/plain.o.1.fatbin"}),
              AllOf(HasSubstr("sm_80.cubin"), HasSubstr("sm_90.cubin"), HasSubstr("sm_90.ptx")));
}

TEST_F(Inputs, OnlyReadsTheChosenBinariesAndRefusesAGlobThatFindsNothing) {
  copy("plain.o", "ops/new.so");
  copy("empty-body.so", "ops/old.so");
  copy("plain.o", "member.o");
  must_run({"ar", "rc", "ops/static.a", "member.o"});
  must_run({"zip", "-qr", "a.whl", "ops"});
  for (const std::string input : {"a.whl", "ops"}) {
    EXPECT_THAT(check({input, "--gpu", "A100@580"}), ExitsWith(1));
    for (const std::string name : {"new.so", "static.a"}) {
      const JsonValue report = check_json({input, "--gpu", "A100@580", "--only", "*ops/" + name});
      EXPECT_EQ(report["pools"].items().at(0)["verdict"].text(), "native");
      const JsonValue& files = report["pools"].items().at(0)["files"];
      ASSERT_EQ(files.items().size(), 1);
      EXPECT_THAT(files.items()[0]["path"].text(), testing::EndsWith(name));
    }
    const Outcome outcome = check({input, "--only", "new.so", "--only", "nwe.so"});
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr("`--only nwe.so` matches no file"));
  }
}

}  // namespace
}  // namespace cubinet::test
