// Pruned libraries and programs are loaded for real, and must register what nvprune would leave.
#include "pruning.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

Arguments three_modules() { return {"skips_a100", "general", "from_ampere"}; }

class Linked : public Prune {
 protected:
  // As it is, and after each tool that a packager may run.
  void expect_to_register(const std::string& binary, const std::string& expected) const {
    const std::string copy = "changed/" + fs::path(binary).filename().string();
    const Arguments patch{"patchelf", "--set-rpath", std::string(300, 'x'), copy};
    const std::vector<std::vector<Arguments>> treatments{
        {}, {{"strip", copy}}, {{"llvm-strip-22", copy}}, {patch}, {{"strip", copy}, patch}};
    make_folders(path("changed"));
    for (const std::vector<Arguments>& commands : treatments) {
      fs::copy_file(path(binary), path(copy), fs::copy_options::overwrite_existing);
      for (const Arguments& command : commands) EXPECT_EQ(run(command).err, "") << command[0];
      SCOPED_TRACE(commands.empty() ? "as pruned" : commands.back()[0]);
      EXPECT_TRUE(registered(copy) == expected);
      EXPECT_EQ(run({"readelf", "-lSW", copy}).err, "");
    }
  }

  std::string pruned_fatbin(const std::string& module) const {
    return fatbin_in(nvpruned({module})[0]);
  }
};

class AnyLinker : public Linked, public testing::WithParamInterface<const char*> {
 protected:
  static Arguments flags() {
    return transformed(split(GetParam(), " "), [](auto word) { return std::string(word); });
  }
  static std::string ending() { return contains(GetParam(), "-shared") ? ".so" : ""; }
};

TEST_P(AnyLinker, ShrinksAndRegistersWhatNvpruneWouldLeave) {
  const std::string whole = build("whole" + ending(), objects(three_modules()), flags());
  const std::string expected = build("expected" + ending(), nvpruned(three_modules()), flags());
  const std::string pruned = "pruned" + ending();
  ASSERT_EQ(fit(whole, pruned), "shrunk");
  EXPECT_LT(size_of(pruned), size_of(expected) + 12'000);
  EXPECT_THAT(images_in(pruned), ElementsAre("sm_90.cubin", "sm_90.cubin", "sm_90.cubin"));
  EXPECT_EQ(verdict(pruned, "H100"), "native");
  expect_to_register(pruned, registered(expected));
}

TEST_P(AnyLinker, GrowsForNewCubinsAndCanBePrunedAgain) {
  const std::string whole = build("whole" + ending(), objects({"only_ptx", "helper"}), flags());
  const std::string grown = "grown" + ending();
  const JsonValue report = must_prune(
      {whole, "--gpu", "A100", "--gpu", "H100", "--assemble", "--nvcc", nvcc("12.9"), "-o", grown});
  ASSERT_EQ(report["binaries"].items().at(0)["method"].text(), "grown");
  EXPECT_THAT(images_in(grown),
              ElementsAre("sm_80.cubin", "sm_90.cubin", "sm_80.cubin", "sm_90.cubin"));
  EXPECT_THAT(registered(grown), HasSubstr(fatbin_in(nvpruned({"helper"}, "80")[0]).substr(16)));
  expect_to_register(grown, registered(grown));

  ASSERT_EQ(fit(grown, "again" + ending()), "shrunk");
  fit(whole, "direct" + ending(), {"--assemble", "--nvcc", nvcc("12.9")});
  EXPECT_TRUE(registered("again" + ending()) == registered("direct" + ending()));
}

INSTANTIATE_TEST_SUITE_P(Prune, AnyLinker,
                         testing::Values("-shared -fuse-ld=bfd", "-shared -fuse-ld=gold",
                                         "-shared -fuse-ld=lld", "-shared -fuse-ld=mold",
                                         "-shared -Wl,-z,pack-relative-relocs,-z,noseparate-code",
                                         "-pie -fuse-ld=bfd", "-pie -fuse-ld=lld",
                                         "-no-pie -fuse-ld=bfd", "-no-pie -fuse-ld=gold",
                                         "-no-pie -fuse-ld=lld"),
                         [](const auto& each) {
                           std::string name = each.param;
                           std::erase_if(name, [](char c) { return !is_alphanumeric(c); });
                           return name;
                         });

TEST_F(Linked, ALibraryThatPatchelfHasChangedShrinksToo) {
  build("whole.so", objects(three_modules()));
  must_run({"patchelf", "--set-soname", "librenamed-0123abcd.so", "whole.so"});
  must_run({"patchelf", "--set-rpath", "$ORIGIN/../package.libs", "whole.so"});
  ASSERT_EQ(fit("whole.so", "pruned.so"), "shrunk");
  expect_to_register("pruned.so", registered(build("expected.so", nvpruned(three_modules()))));
}

TEST_F(Linked, LoadsWithTheRealRuntime) {
  link("whole.so", three_modules(),
       {write("mark.c", "void print_fatbin(void) {}\n"), "-L" CUDA_LIBRARY_DIR, "-lcudart_static",
        "-lstdc++"});
  ASSERT_EQ(fit("whole.so", "pruned.so"), "shrunk");
  EXPECT_EQ(registered("pruned.so"), "");
}

TEST_F(Linked, AnExportedFatbinMovesWithItsSymbol) {
  build("whole.so", {embed("first", "skips_a100", {"-DEXPORTED"}),
                     embed("second", "from_ampere", {"-DEXPORTED", "-DUNWRAPPED"})});
  ASSERT_EQ(fit("whole.so", "pruned.so"), "shrunk");
  must_run({"cc", "-fPIC", "-o", "user", "-Wl,--no-as-needed", path("pruned.so"),
            write("user.c",
                  "extern char second[]; void print_fatbin(void*);\n"
                  "int main(void) { print_fatbin(second); }\n")});
  const std::string second = pruned_fatbin("from_ampere");
  EXPECT_TRUE(registered("user") == pruned_fatbin("skips_a100") + second);
  EXPECT_THAT(must_run({"nm", "-DS", "pruned.so"}),
              HasSubstr(fmt::format("{:016x} R second", second.size())));
}

TEST_F(Linked, AFatbinThatWasEmbeddedByHandKeepsItsLengthReadableAndNeverGrows) {
  const std::string length = std::to_string(fatbin_in(sample("skips_a100.o")).size());
  write("copy.c",
        "#include <stdio.h>\nextern char held[];\n"
        "__attribute__((constructor)) static void copy(void) {\n"
        "  for (int i = 0; i < " +
            length + "; ++i) putchar(held[i]);\n}\n");
  const Arguments by_hand{"-DEXPORTED", "-DUNWRAPPED"};
  build("whole.so", {embed("ptx", "only_ptx", by_hand), embed("other", "from_ampere", by_hand),
                     embed("held", "skips_a100", by_hand), "copy.c"});
  const Outcome outcome = prune({"whole.so", "--gpu", "H100", "--assemble", "-o", "pruned.so"});
  EXPECT_THAT(outcome.out, HasSubstr("shrunk"));
  EXPECT_THAT(outcome.err, HasSubstr("the driver must still compile code of `whole.so`"));
  EXPECT_THAT(registered("pruned.so"), testing::StartsWith(pruned_fatbin("skips_a100")));
}

TEST_F(Linked, CanGrowAgainAndAgainWithLargePages) {
  build("grown.so", objects({"only_ptx"}), {"-Wl,-z,max-page-size=0x200000,-z,noseparate-code"});
  Arguments arguments{"grown.so", "--in-place", "--assemble", "--keep-ptx", "--nvcc", nvcc("12.9")};
  for (const char* gpu : {"T4", "A100", "H100"}) {
    append(arguments, {"--gpu", gpu});
    must_prune(arguments);
  }
  expect_to_register("grown.so", registered("grown.so"));
}

TEST_F(Linked, AFatbinThatAnInstructionOrATableNamesStaysPutWhileTheOthersCloseUp) {
  const std::string before = pruned_fatbin("skips_a100");
  const std::string middle = pruned_fatbin("general");
  const std::string after = pruned_fatbin("from_ampere");
  const std::vector<std::pair<Arguments, int>> uses{{{"-DIN_CODE"}, 2},
                                                    {{"-DIN_CODE", "-DUNWRAPPED"}, 1},
                                                    {{"-DIN_CODE", "-mcmodel=large"}, 2},
                                                    {{"-DIN_TABLE", "-DUNWRAPPED"}, 1},
                                                    {{"-DIN_CODE", "-fno-pic"}, 2},
                                                    {{"-DIN_TABLE", "-fno-pic"}, 2}};
  for (const auto& [flags, times] : uses) {
    SCOPED_TRACE(join(flags, " "));
    build("whole",
          {embed("a", "skips_a100"), embed("held", "general", flags), embed("b", "from_ampere")},
          {flags.back() == "-fno-pic" ? "-no-pie" : "-pie"});
    ASSERT_EQ(fit("whole", "pruned"), "shrunk");
    EXPECT_TRUE(registered("pruned") == before + (times == 2 ? middle : "") + middle + after);
    EXPECT_LT(size_of("pruned"), size_of("whole") - 80'000);
  }
  expect_to_register("pruned", registered("pruned"));
}

TEST_F(Linked, ARelocatedPointerFollowsAFatbinOfNvccs) {
  build("whole.so", {embed("a", "skips_a100"), embed("b", "from_ampere", {"-DIN_TABLE"})});
  ASSERT_EQ(fit("whole.so", "pruned.so"), "shrunk");
  const std::string second = pruned_fatbin("from_ampere");
  EXPECT_TRUE(registered("pruned.so") == pruned_fatbin("skips_a100") + second + second);
}

TEST_F(Linked, AFatbinThatIsReadFromWithinStaysWhole) {
  build("whole.so", {embed("a", "general", {"-DREADS_INSIDE"}), embed("b", "from_ampere")});
  EXPECT_THAT(prune({"whole.so", "--gpu", "H100", "-o", "pruned.so"}).out,
              HasSubstr("shrunk: something refers into 1 fatbin, left whole"));
  const std::string whole = fatbin_in(sample("general.o"));
  EXPECT_TRUE(registered("pruned.so") == whole + whole + pruned_fatbin("from_ampere"));
}

TEST_F(Linked, WhatCannotShrinkIsZeroedAndSaysWhy) {
  build("held.so", {embed("held", "skips_a100", {"-DIN_CODE", "-DUNWRAPPED"})});
  build("paged.so", objects({"skips_a100"}), {"-Wl,-z,max-page-size=0x200000,-z,noseparate-code"});
  build("static", objects({"skips_a100"}), {"-static", "-Wl,--build-id=none"});
  build("appended", objects({"skips_a100"}));
  fs::permissions(write("appended", read("appended") + "a script's payload"), fs::perms::owner_all);
  for (const auto& [file, reason] :
       {std::pair<std::string, std::string>("held.so", "may know a fatbin's address"),
        {"paged.so", "too little is freed"},
        {"static", "no room for another segment"},
        {"appended", "other data is appended"}}) {
    EXPECT_THAT(prune({file, "--gpu", "H100", "-o", "out/"}).out,
                AllOf(HasSubstr("zeroed"), HasSubstr(reason)));
    EXPECT_EQ(size_of("out/" + file), size_of(file));
    EXPECT_THAT(registered("out/" + file), testing::StartsWith(pruned_fatbin("skips_a100")));
    EXPECT_THAT(images_in("out/" + file), ElementsAre("sm_90.cubin"));
    EXPECT_LT(must_run({"gzip", "-c", "out/" + file}).size(),
              must_run({"gzip", "-c", file}).size());
  }
}

TEST_F(Linked, NothingMovesUnderRelocationsOrOnACpuThatWeDoNotKnow) {
  build("android.so", objects(three_modules()), {"-fuse-ld=lld", "-Wl,--pack-dyn-relocs=android"});
  EXPECT_THAT(prune({"android.so", "--gpu", "H100", "-o", "out.so"}).out,
              AllOf(HasSubstr("zeroed"), HasSubstr("relocations are of an unknown kind")));
  must_run({"ld.lld", "-shared", "-o", "power.so",
            embed("a", "skips_a100", {"--target=powerpc64le-linux-gnu", "-ffreestanding"})});
  EXPECT_THAT(prune({"power.so", "--gpu", "H100", "-o", "out.so"}).out,
              AllOf(HasSubstr("zeroed"), HasSubstr("neither x86-64 nor aarch64")));
}

TEST_F(Linked, GrowsAroundAFatbinThatMustStayButNotIfThatOneMustGrow) {
  const Arguments assemble{"--assemble", "--nvcc", nvcc("12.9")};
  build("whole.so", {embed("a", "only_ptx"), embed("held", "general", {"-DIN_CODE"})});
  ASSERT_EQ(fit("whole.so", "grown.so", assemble), "grown");
  EXPECT_THAT(registered("grown.so"), testing::EndsWith(pruned_fatbin("general")));
  EXPECT_EQ(verdict("grown.so", "H100"), "native");
  expect_to_register("grown.so", registered("grown.so"));

  build("held.so", {embed("held", "only_ptx", {"-DIN_CODE"})});
  const Outcome outcome = prune({"held.so", "--gpu", "H100", "--assemble", "-o", "out.so"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, HasSubstr("cannot grow to hold the new cubins"));
  EXPECT_FALSE(path_exists(path("out.so")));
}

TEST_F(Linked, Aarch64ProgramsShrinkAndGrowAndStillRun) {
  const std::string root = "/usr/aarch64-linux-gnu";
  const Arguments cross{"--target=aarch64-linux-gnu", "-isystem", root + "/include"};
  const auto with_cross = [&](Arguments flags) {
    append(flags, cross);
    return flags;
  };
  must_run(with_cross({"clang", "-fPIC", "-c", source_path("tests/audit/prune/data/registry.c"),
                       write("main.c", "int main(void) { return 0; }\n")}));
  const Arguments inputs{embed("a", "skips_a100", cross),
                         embed("b", "skips_a100", cross),
                         embed("held", "general", with_cross({"-DIN_CODE"})),
                         embed("c", "skips_a100", cross),
                         embed("d", "skips_a100", cross),
                         embed("e", "only_ptx", cross)};
  const std::string large = pruned_fatbin("skips_a100");
  const std::string expected =
      large + large + pruned_fatbin("general") + pruned_fatbin("general") + large + large;
  const auto output_of = [&](const std::string& program) {
    return must_run({"qemu-aarch64", "-L", root, program});
  };
  for (const char* kind : {"-pie", "-no-pie"}) {
    SCOPED_TRACE(kind);
    Arguments command{"ld.lld",
                      "-o",
                      "whole",
                      "--dynamic-linker=/lib/ld-linux-aarch64.so.1",
                      root + "/lib/Scrt1.o",
                      "main.o",
                      "registry.o",
                      root + "/lib/libc.so.6"};
    append(command, inputs);
    command.emplace_back(kind);
    must_run(command);
    ASSERT_EQ(fit("whole", "pruned"), "shrunk");
    EXPECT_LT(size_of("pruned"), size_of("whole") - 120'000);
    EXPECT_TRUE(output_of("pruned") == expected + read("e.fatbin"));
    must_run({"llvm-strip-22", "pruned"});
    EXPECT_THAT(output_of("pruned"), testing::StartsWith(expected));

    must_prune(
        {"whole", "--arch", "75;86;89;90", "--assemble", "--nvcc", nvcc("12.9"), "-o", "grown"});
    EXPECT_GT(output_of("grown").size(), output_of("whole").size());
  }
}

TEST_F(Linked, ADeviceLinkAndItsInputsAreBothPruned) {
  must_run({nvcc("13.0"), "-shared", "-cudart=shared", "-Xcompiler=-fPIC",
            "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90",
            sample("relocatable.o"), "-o", "whole.so"});
  fit("whole.so", "pruned.so");
  EXPECT_THAT(images_in("pruned.so"), ElementsAre("sm_90.cubin", "sm_90.cubin"));
  EXPECT_EQ(verdict("pruned.so", "H100"), "native");
  EXPECT_THAT(prune({sample("linked_for_80.so"), "--gpu", "H100", "-o", "out.so"}).err,
              HasSubstr("the input has no image for pool `H100`"));
}

}  // namespace
}  // namespace cubinet::test
