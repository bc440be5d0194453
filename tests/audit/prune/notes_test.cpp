// cubinet's own manifests in pruned binaries.
#include "fleet/cmake/note_header.h"
#include "pruning.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Notes : public Prune {
 protected:
  // A program that prints the start-up check's verdict last.
  void build_declared(const Arguments& targets) const {
    Variant variant{.toolkit = "12.9.86"};
    Arguments command{
        nvcc("12.9"), "-c",        "-Xcompiler=-fPIC", "-include",
        "note.h",     "-DNAME=k",  "-DCOUNT=20",       source_path("tests/audit/kernels/family.cu"),
        "-o",         "declared.o"};
    for (const std::string& name : targets) {
      const Target target = *parse_target(name);
      variant.images.push_back(
          {{target, {12, 9}, target.kind == ImageKind::ptx ? Version{8, 8} : Version{}}});
      command.push_back(fmt::format("-gencode=arch={},code={}", target.as(ImageKind::ptx), target));
    }
    write("note.h",
          fleet::note_header({.name = "app", .modules = {{.variants = {variant}}}}, false));
    must_run(command);
    write("ask.c",
          "#include <cubinet/cubinet.h>\n#include <stdio.h>\n"
          "__attribute__((destructor)) static void ask(void) {\n"
          "  cubinet_verdict verdict = 0;\n  cubinet_check_process(0, &verdict, 0);\n"
          "  printf(\"verdict %d\", verdict);\n}\n");
    link_declared("whole", "declared.o");
  }

  void link_declared(const std::string& name, const std::string& object) const {
    build(name, {sample("plain.o"), object, "ask.c", "-I", source_path("runtime/include"),
                 built_path("runtime/loader/libcubinet.so")});
  }

  int startup_verdict(const std::string& program, const std::string& gpu) const {
    const std::string libraries =
        fmt::format("{}:{}", built_path("runtime/loader"), built_path("tests/simulator/driver"));
    const std::string out =
        must_run({path(program)}, {{"LD_LIBRARY_PATH", libraries}, {"CUBINET_SIM_GPUS", gpu}});
    return *number_at_start(out.substr(out.rfind(' ') + 1));
  }

  // A program that prints its bundle, as the loader would be given it.
  void build_embedding(const std::string& bundle, const std::string& linker) const {
    must_run({built_path("bin/cubinet"), "embed", bundle, "--name", "ops", "--source", "ops.c",
              "--header", "ops.h"});
    write("print.c",
          "#include <stdio.h>\n#include \"ops.h\"\n"
          "__attribute__((destructor)) static void print(void) {\n"
          "  FILE* file = fopen(\"seen.cubinet\", \"w\");\n"
          "  fwrite(ops_cubinet.head, 1, ops_cubinet.head_size, file);\n"
          "  fwrite(ops_cubinet.payload, 1, ops_cubinet.payload_size, file);\n}\n");
    build("whole", {sample("skips_a100.o"), "ops.c", "print.c", "-I",
                    source_path("runtime/include"), linker});
  }
};

constexpr int native = 10;
constexpr int unknown = 30;
constexpr int fails = 60;

TEST_F(Notes, TheStartUpCheckKnowsWhatHasGoneFromAProgramOrAnObject) {
  build_declared({"sm_80", "sm_90"});
  EXPECT_EQ(startup_verdict("whole", "8.0"), native);
  ASSERT_EQ(fit("whole", "pruned"), "shrunk");
  ASSERT_EQ(fit("declared.o", "pruned.o"), "shrunk");
  link_declared("relinked", "pruned.o");
  fs::copy(path("pruned"), path("stripped"));
  must_run({"strip", "stripped"});
  for (const char* program : {"pruned", "relinked", "stripped"}) {
    EXPECT_EQ(startup_verdict(program, "9.0"), native) << program;
    EXPECT_EQ(startup_verdict(program, "8.0"), fails) << program;
  }
}

TEST_F(Notes, TheStartUpCheckKnowsOfNewCubinsOrSaysThatItDoesNot) {
  build_declared({"compute_75"});
  must_prune(
      {"whole", "--arch", "80-real;90-real", "--assemble", "--nvcc", nvcc("12.9"), "-o", "two"});
  EXPECT_EQ(startup_verdict("two", "8.0"), native);
  EXPECT_EQ(startup_verdict("two", "9.0"), native);
  EXPECT_EQ(startup_verdict("two", "7.5"), fails);
  must_prune({"whole", "--arch", "7.5 8.0 8.6 8.9 9.0", "--assemble", "--nvcc", nvcc("12.9"), "-o",
              "five"});
  EXPECT_EQ(startup_verdict("five", "9.0"), unknown);
}

TEST_F(Notes, AFatbinWhoseNoteIsNewerThanUsStaysWhole) {
  build_declared({"sm_80", "sm_90"});
  std::string object = read("declared.o");
  object[object.find(R"({"name":"app")") - 8] = 2;
  EXPECT_EQ(fit(write("newer.o", object), "out.o"), "unchanged");
}

TEST_F(Notes, AnEmbeddedBundleBecomesWhatPruningTheBundleGives) {
  write("k.cu", read(source_path("tests/audit/kernels/resources.cu")));
  must_run({built_path("bin/cubinet"), "build", "k.cu", "--arch", "75;80;90", "--storage",
            "compact", "--nvcc", nvcc("12.9"), "-o", "compact.cubinet"});
  for (const std::string bundle : {OPS_BUNDLE, "compact.cubinet"}) {
    for (const char* linker : {"-fuse-ld=bfd", "-fuse-ld=lld", "-no-pie"}) {
      SCOPED_TRACE(bundle + linker);
      build_embedding(bundle, linker);
      ASSERT_EQ(fit("whole", "pruned"), "shrunk");
      EXPECT_EQ(verdict("pruned", "H100"), "native");
      must_run({"strip", "pruned"});
      registered("pruned");
      EXPECT_THAT(cubinet({"verify", "seen.cubinet"}), ExitsWith(0));
      for (const std::string& input : {std::string("seen.cubinet"), bundle})
        must_prune(
            {input, "--gpu", "H100", "-o", input == bundle ? "expected.cubinet" : "again.cubinet"});
      EXPECT_TRUE(read("again.cubinet") == read("expected.cubinet"));
      EXPECT_LT(size_of("seen.cubinet"), size_of(bundle));
    }
  }
}

TEST_F(Notes, ABundleThatFailsAPoolStaysWholeAndTheReportSaysWhy) {
  build_embedding(OPS_BUNDLE, "-pie");
  for (const char* input : {"whole", OPS_BUNDLE})
    EXPECT_THAT(prune({input, "--gpu", "T4", "--dry-run"}).out, HasSubstr("fails some pool"))
        << input;
  must_prune({"whole", "--gpu", "T4", "-o", "pruned"});
  registered("pruned");
  EXPECT_TRUE(read("seen.cubinet") == read(OPS_BUNDLE));
}

TEST_F(Notes, BundleFilesInAFolderArePrunedUnlessSomethingElseDescribesThem) {
  write("in/ops.cubinet", read(OPS_BUNDLE));
  must_prune({OPS_BUNDLE, "--gpu", "A100", "--per-pool", "-o", "in/pools"});
  must_run({built_path("bin/cubinet"), "pack", OPS_BUNDLE, "-o", "ops.zip"});
  must_run({built_path("bin/cubinet"), "unpack", "ops.zip", "-o", "in"});
  must_prune({"in", "--gpu", "H100", "-o", "out"});
  must_prune({OPS_BUNDLE, "--gpu", "H100", "-o", "expected.cubinet"});
  EXPECT_TRUE(read("out/ops.cubinet") == read("expected.cubinet"));
  EXPECT_TRUE(read("out/pools/ops.A100.cubinet") == read("in/pools/ops.A100.cubinet"));
  EXPECT_THAT(cubinet({"verify", "out/ops"}), ExitsWith(0));
}

}  // namespace
}  // namespace cubinet::test
