// Environments: their links, modes and records, and what a failure leaves.
#include <sys/xattr.h>

#include "pruning.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Folders : public Prune {
 protected:
  void SetUp() override {
    link("env/site/attn/_C.so", {"skips_a100", "from_ampere"});
    link("env/site/nvidia/blas/libblas.so", {"skips_a100"});
    link("env/site/attn/renamed.so", {"general"}, {"-Wl,-soname,libcublas.so.12"});
    install("attn", "1.0", {"attn/_C.so", "attn/__init__.py", "attn/renamed.so"}, "env/site");
    install("nvidia-blas", "12.0", {"nvidia/blas/libblas.so"}, "env/site");
    write("env/site/attn/__init__.py", "pass\n");
    whole = read("env/site/attn/_C.so");
  }

  // Everything about each entry but the bytes and times of what is replaced.
  std::string listing(const std::string& folder) const {
    const std::string text = must_run({"find", folder, "-printf", "%P %y %m %l %n\n"});
    std::vector<std::string_view> entries = lines(text);
    std::ranges::sort(entries);
    return join({entries.begin(), entries.end()}, "\n");
  }

  std::string sum(const char* program, const std::string& file) const {
    const std::string line = must_run({program, file});
    return line.substr(0, line.find(' '));
  }

  std::string whole;
};

TEST_F(Folders, ACopyKeepsLinksModesAndTimes) {
  fs::create_directory_symlink("site", path("env/site64"));
  fs::create_symlink("_C.so", path("env/site/attn/libattn.so.1"));
  fs::create_symlink("/nowhere", path("env/dangling"));
  fs::create_hard_link(path("env/site/attn/_C.so"), path("env/twin.so"));
  fs::create_hard_link(path("env/site/attn/__init__.py"), path("env/twin.py"));
  fs::create_directory(path("env/empty"));
  must_run({"mkfifo", "env/pipe"});
  must_run({"touch", "-d", "2001-02-03", "env/twin.py"});
  must_run({"chmod", "550", "env/site/attn/_C.so", "env/empty"});
  const bool has_attribute = setxattr(path("env/twin.so").c_str(), "user.a", "bc", 2, 0) == 0;

  must_prune({"env/", "--gpu", "H100", "-o", "new/out/"});
  EXPECT_EQ(listing("new/out"), listing("env"));
  EXPECT_TRUE(read("env/twin.so") == whole);
  EXPECT_THAT(images_in("new/out/twin.so"), ElementsAre("sm_90.cubin", "sm_90.cubin"));
  EXPECT_EQ(fs::last_write_time(path("new/out/twin.py")), fs::last_write_time(path("env/twin.py")));
  EXPECT_EQ(getxattr(path("new/out/twin.so").c_str(), "user.a", nullptr, 0),
            has_attribute ? 2 : -1);
  EXPECT_EQ(verdict("new/out", "H100"), "native");
}

TEST_F(Folders, InPlaceAnInstallersCacheKeepsItsBytes) {
  fs::create_hard_link(path("env/site/attn/_C.so"), path("env/twin.so"));
  const std::string before = listing("env");
  fs::create_hard_link(path("env/twin.so"), path("cached.so"));
  link("outside.so", {"skips_a100"});
  const std::string outside = read("outside.so");
  fs::create_symlink("../outside.so", path("env/linked.so"));

  EXPECT_THAT(prune({"env", "--gpu", "H100", "--in-place"}).out,
              HasSubstr("a link leads to it, outside the folder"));
  fs::remove(path("env/linked.so"));
  EXPECT_EQ(listing("env"), before);
  EXPECT_LT(size_of("env/twin.so"), whole.size());
  EXPECT_TRUE(read("cached.so") == whole);
  EXPECT_TRUE(read("outside.so") == outside);
}

TEST_F(Folders, TheRecordsOfPipCondaAndDpkgStayTrue) {
  const std::string record = "site/attn-1.0.dist-info/RECORD";
  const std::string library = "site/attn/_C.so";
  const auto entry = [](const std::string& file) {
    return fmt::format(R"({{"_path": "{}", "sha256": "packed", "size_in_bytes": 1}})", file);
  };
  write("env/conda-meta/attn-1.0-0.json",
        fmt::format(R"({{"paths_data": {{"paths": [{}, {}]}}}})", entry(library), entry(record)));
  write("env/conda-meta/broken.json", "{");
  write("env/info/paths.json", fmt::format(R"({{"paths": [{}]}})", entry(library)));
  write("env/var/lib/dpkg/info/attn.md5sums",
        fmt::format("0  {}\n{}  site/attn/__init__.py\n", library,
                    sum("md5sum", "env/site/attn/__init__.py")));
  must_prune({"env", "--gpu", "H100", "-o", "out"});

  const std::string base64 = must_run(
      {"python3", "-c",
       "import base64, sys; print(base64.urlsafe_b64encode(bytes.fromhex(sys.argv[1])).decode())",
       sum("sha256sum", "out/" + library)});
  EXPECT_EQ(read("out/" + record),
            replace_all(read("env/" + record), "_C.so,sha256=x,1",
                        fmt::format("_C.so,sha256={},{}", base64.substr(0, 43),
                                    size_of("out/" + library))));
  const JsonValue conda = JsonValue::parse(read("out/conda-meta/attn-1.0-0.json"));
  for (const JsonValue& file : conda["paths_data"]["paths"].items()) {
    EXPECT_EQ(file["sha256_in_prefix"].text(), sum("sha256sum", "out/" + file["_path"].text()));
    EXPECT_EQ(file["size_in_bytes"].u64(), size_of("out/" + file["_path"].text()));
    EXPECT_EQ(file["sha256"].text(), "packed");
  }
  EXPECT_THAT(read("out/info/paths.json"), HasSubstr(sum("sha256sum", "out/" + library)));
  EXPECT_THAT(run({"env", "-C", "out", "md5sum", "-c", "var/lib/dpkg/info/attn.md5sums"}),
              ExitsWith(0));
}

TEST_F(Folders, NvidiasLibrariesAndExcludedFilesAreLeftAloneUnlessAskedFor) {
  const Outcome outcome = prune({"env", "--gpu", "H100", "-o", "out"});
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex(
                  "left 2 files of NVIDIA's alone, where pruning would save [0-9.]+ kB"));
  for (const std::string file : {"/site/nvidia/blas/libblas.so", "/site/attn/renamed.so"})
    EXPECT_TRUE(read("out" + file) == read("env" + file));
  must_prune({"env", "--gpu", "H100", "--include-nvidia", "--exclude", "_C.so", "-o", "all"});
  EXPECT_THAT(images_in("all/site/nvidia/blas/libblas.so"), ElementsAre("sm_90.cubin"));
  EXPECT_TRUE(read("all/site/attn/_C.so") == whole);
}

TEST_F(Folders, AnExcludedFileStaysUnderEachOfItsNames) {
  fs::create_symlink("attn/_C.so", path("env/site/soft.so"));
  fs::create_directory_symlink("site/attn", path("env/linked"));
  fs::create_hard_link(path("env/site/attn/_C.so"), path("env/hard.so"));
  write("env/data/cut.so", whole.substr(0, 5000));
  for (const char* glob :
       {"_C.so", "soft.so", "hard.so", "linked", "site/attn", "env/site/*/_C.so"}) {
    EXPECT_THAT(
        prune({"env", "--gpu", "H100", "--in-place", "--exclude", glob, "--exclude", "data"}).out,
        testing::ContainsRegex("hard.so .* left alone: it is excluded"));
    ASSERT_TRUE(read("env/hard.so") == whole) << glob;
  }
}

TEST_F(Folders, WhatPruningCannotReachIsNotCountedAsASaving) {
  must_run({"tar", "cf", "packed.tar", "env/site/attn/_C.so"});
  write("in/packed.tar", read("packed.tar"));
  fs::create_symlink("../env/site/attn/_C.so", path("in/linked.so"));
  const JsonValue report =
      JsonValue::parse(cubinet({"inspect", "in", "--gpu", "H100", "--json"}).out);
  ASSERT_EQ(report["unused"].items().size(), 2);
  for (const JsonValue& package : report["unused"].items())
    EXPECT_EQ(package["out_of_reach"].u64(), package["unused"].u64());
}

TEST_F(Folders, ADryRunAndInspectShowWhatEachPackageWouldLose) {
  const std::string before = listing(".");
  const JsonValue planned = must_prune({"env", "--gpu", "H100", "--dry-run"});
  EXPECT_THAT(prune({"env", "--gpu", "H100", "--dry-run", "-o", "out"}).out,
              AllOf(HasSubstr("attn 1.0"), HasSubstr("nvidia-blas 12.0"),
                    HasSubstr("Nothing was written")));
  EXPECT_EQ(listing("."), before);
  EXPECT_THAT(cubinet({"inspect", "env", "--gpu", "H100"}).out, HasSubstr("prune drops"));

  uint64_t lost = 0;
  for (const std::string module : {"skips_a100", "from_ampere"})
    lost += fatbin_in(sample(module + ".o")).size() - fatbin_in(nvpruned({module})[0]).size();
  const JsonValue inspected =
      JsonValue::parse(cubinet({"inspect", "env", "--gpu", "H100", "--json"}).out);
  for (const JsonValue* report : {&planned, &inspected}) {
    const JsonValue& first = (*report)["unused"].items().at(0);
    EXPECT_EQ(first["package"].text(), "attn 1.0");
    EXPECT_EQ(first["prunable"].u64(), lost);
  }
  EXPECT_EQ(
      planned["binaries"].items().at(0)["size"].u64(),
      must_prune({"env", "--gpu", "H100", "-o", "out"})["binaries"].items().at(0)["size"].u64());
}

TEST_F(Folders, EachPoolGetsACopy) {
  must_prune({"env", "--gpu", "A10", "--gpu", "H100", "--per-pool", "-o", "out"});
  EXPECT_THAT(images_in("out/A10/site/attn/_C.so"), ElementsAre("sm_86.cubin", "sm_80.cubin"));
  EXPECT_THAT(images_in("out/H100/site/attn/_C.so"), ElementsAre("sm_90.cubin", "sm_90.cubin"));
}

TEST_F(Folders, AnOutputNeverReplacesAFolderOrLiesInTheInput) {
  write("mine/notes.txt", "precious");
  EXPECT_THAT(prune({"env", "--gpu", "H100", "-o", "mine"}).err, HasSubstr("exists already"));
  EXPECT_THAT(prune({"env", "--gpu", "H100", "-o", "env/small"}).err,
              HasSubstr("within the input"));
  EXPECT_THAT(names_in("mine"), ElementsAre("notes.txt"));
}

TEST_F(Folders, AFullDiskOrADamagedFileChangesNothing) {
  link("env/site/a_small_one.so", {"general"});
  const std::string small = read("env/site/a_small_one.so");
  const std::string before = listing(".");
  for (const char* where : {"--in-place", "--output=out"}) {
    const Outcome outcome = run({"prlimit", "--fsize=70000", built_path("bin/cubinet"), "prune",
                                 "env", "--gpu", "H100", where});
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr("cannot write"));
    EXPECT_EQ(listing("."), before);
  }
  write("env/cut.so", whole.substr(0, 5000));
  EXPECT_THAT(prune({"env", "--gpu", "H100", "--in-place"}), ExitsWith(2));
  EXPECT_TRUE(read("env/site/a_small_one.so") == small);
}

TEST_F(Folders, AfterAKillBetweenTwoRenamesASecondRunMakesTheRecordsTrue) {
  must_prune({"env", "--gpu", "H100", "-o", "expected"});
  must_run({"cc", "-shared", "-fPIC", "-o", "killer.so",
            write("killer.c",
                  "#include <fcntl.h>\n#include <signal.h>\n#include <stdio.h>\n"
                  "int rename(const char* from, const char* to) {\n"
                  "  renameat(AT_FDCWD, from, AT_FDCWD, to);\n  return raise(SIGKILL);\n}\n")});
  EXPECT_THAT(prune({"env", "--gpu", "H100", "--in-place"}, {{"LD_PRELOAD", path("killer.so")}}),
              ExitsWith(128 + 9));
  EXPECT_TRUE(read("env/site/attn/_C.so") == whole);
  must_prune({"env", "--gpu", "H100", "--in-place"});
  EXPECT_THAT(run({"diff", "-r", "-x", ".cubinet-*.tmp", "env", "expected"}), ExitsWith(0));
}

}  // namespace
}  // namespace cubinet::test
