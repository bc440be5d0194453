// `prune --assemble`, with real toolkits.
#include "formats/fatbin.h"
#include "pruning.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Assemble : public Prune {
 protected:
  Outcome assemble(const std::string& input, const std::string& gpu, const Arguments& toolkits,
                   Arguments more = {}) const {
    append(more, {input, "--gpu", gpu, "--assemble", "-o", "out.o"});
    for (const std::string& toolkit : toolkits) append(more, {"--nvcc", nvcc(toolkit)});
    return prune(more);
  }

  void compile(const char* toolkit, const std::string& output, Arguments flags) const {
    flags.insert(flags.begin(), {nvcc(toolkit), "-c",
                                 source_path("tests/audit/kernels/resources.cu"), "-o", output});
    must_run(flags);
  }

  std::string machine_code(const std::string& file) const {
    const std::string listing = must_run({oracle("cuobjdump"), "-sass", file},
                                         {{"PATH", oracle("nvdisasm").parent_path()}});
    const size_t start = listing.find("code for sm_");
    return listing.substr(start, listing.rfind("......") - start);
  }
};

TEST_F(Assemble, GivesTheMachineCodeThatNvccWouldWithTheOptionsThatThePtxRecords) {
  const std::string options = "-Xptxas=-O1";
  compile("12.9", "ptx.o", {"-gencode=arch=compute_80,code=compute_80", options});
  compile("12.9", "expected.o", {"-gencode=arch=compute_80,code=sm_90", options});
  compile("12.9", "plain.o", {"-gencode=arch=compute_80,code=sm_90"});
  const Outcome outcome = assemble("ptx.o", "H100", {"12.9"});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("into 1 cubin: sm_90 with CUDA 12.9"),
                                 HasSubstr("Assembled 1 of 1")));
  EXPECT_THAT(images_in("out.o"), ElementsAre("sm_90.cubin"));
  EXPECT_TRUE(machine_code("out.o") == machine_code("expected.o"));
  EXPECT_TRUE(machine_code("out.o") != machine_code("plain.o"));
}

TEST_F(Assemble, KeepsTheSuffixAndOnRequestThePtxAsItWas) {
  compile("12.9", "family.o", {"-gencode=arch=compute_100f,code=compute_100f"});
  ASSERT_THAT(assemble("family.o", "B300", {"12.9"}, {"--keep-ptx", "--no-recompress"}),
              ExitsWith(0));
  const std::string bytes = fatbin_in("out.o");
  const formats::Fatbin fatbin = formats::read_fatbin(bytes);
  ASSERT_EQ(fatbin.entries.size(), 2);
  EXPECT_TRUE(fatbin.entries[0].bytes.view() == fatbin_in("family.o").substr(16));
  EXPECT_EQ(to_string(fatbin.entries[1].traits.target), "sm_103f");
}

TEST_F(Assemble, ServesADriverThatIsTooOldForThePtxWithAToolkitThatItLoads) {
  EXPECT_EQ(verdict(sample("only_ptx.o"), "A100@535"), "fails");
  ASSERT_THAT(assemble(sample("only_ptx.o"), "A100@535", {"13.2", "12.4", "12.9"}), ExitsWith(0));
  EXPECT_EQ(verdict("out.o", "A100@535"), "native");
}

TEST_F(Assemble, SaysWhichToolkitToInstallOrThatNoneWillDo) {
  Outcome outcome = assemble(sample("only_ptx.o"), "A100@535", {"13.2", "12.4"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("reads PTX only up to 8.4"),
                                 HasSubstr("need driver 580"), HasSubstr("install CUDA 12.9,")));
  EXPECT_THAT(assemble(sample("only_ptx.o"), "sm_107", {"12.9"}).err,
              AllOf(HasSubstr("does not have sm_107"), HasSubstr("install CUDA 13.4")));
  outcome = assemble(sample("excuses.o"), "A100@535", {"12.9", "13.0"});
  EXPECT_THAT(outcome.err, HasSubstr("no toolkit can, unless the pool gets driver 580"));
  EXPECT_FALSE(path_exists(path("out.o")));

  std::string newer = fatbin_in(sample("only_ptx.o"));
  newer[formats::fatbin_header_size + 26] = 10;
  EXPECT_THAT(assemble(write("newer.fatbin", newer), "H100", {"13.5"}).err,
              HasSubstr("install CUDA 14.8,"));
}

TEST_F(Assemble, FindsToolkitsItselfAndWarnsIfOneRaisesAnUnstatedDriver) {
  const Arguments arguments{sample("only_ptx.o"), "--gpu", "H100", "--assemble", "-o", "out.o"};
  EXPECT_THAT(prune(arguments, {{"CUDACXX", nvcc("13.2")},
                                {"CUDA_HOME", nvcc("12.9").parent_path().parent_path()}})
                  .err,
              AllOf(HasSubstr("with CUDA 12.9"), Not(HasSubstr("warning"))));
  EXPECT_THAT(assemble(sample("only_ptx.o"), "H100", {"13.2"}).err,
              HasSubstr("with cubins of CUDA 13.2, pool `H100` (sm_90) needs driver 580"));
  EXPECT_THAT(prune(arguments, {{"CUDACXX", "/nowhere"}}).err,
              HasSubstr("CUDACXX names `/nowhere`"));
}

TEST_F(Assemble, RunsPtxasOnceAndNotAtAllInADryRun) {
  const auto runs = [&] {
    return must_run({built_path("bin/cubinet"), "cache", "stats", "--json"});
  };
  EXPECT_THAT(assemble(sample("only_ptx.o"), "H100", {"12.9"}, {"--dry-run"}).err,
              HasSubstr("Would assemble"));
  EXPECT_EQ(JsonValue::parse(runs())["stages"]["ptxas"]["runs"].u64(), 0);
  ASSERT_THAT(assemble(sample("only_ptx.o"), "H100", {"12.9"}), ExitsWith(0));
  const std::string first = read("out.o");
  ASSERT_THAT(assemble(sample("only_ptx.o"), "H100", {"12.9"}), ExitsWith(0));
  EXPECT_TRUE(read("out.o") == first);
  const JsonValue ptxas = JsonValue::parse(runs())["stages"]["ptxas"];
  EXPECT_EQ(ptxas["runs"].u64(), 1);
  EXPECT_EQ(ptxas["hits"].u64(), 1);
}

TEST_F(Assemble, PtxThatFailsOrNamesAFileWritesNothing) {
  const auto wrapped = [&](const std::string& ptx, const std::string& options) {
    write("k.ptx", ptx);
    must_run({nvcc("12.9").parent_path() / "fatbinary", "-64", "--create=k.fatbin",
              "--cmdline=" + options, "--image3=kind=ptx,sm=80,file=k.ptx"});
    return "k.fatbin";
  };
  const std::string ptx = read(sample("plain.ptx"));
  Outcome outcome =
      assemble(wrapped(replace_all(ptx, "mul.f32", "mull.f32"), "-O3"), "H100", {"12.9"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("ptxas failed on PTX of `k.fatbin`"), HasSubstr("mull")));
  outcome = assemble(wrapped(ptx, "-o " + path("planted").string()), "H100", {"12.9"});
  EXPECT_THAT(outcome.err, HasSubstr("options that name a file"));
  EXPECT_THAT(names_in("."), ElementsAre("k.fatbin", "k.ptx"));
}

TEST_F(Assemble, ReachesPtxBesideConcatenatedCubinsThatNoPoolUses) {
  compile("13.5", "concat.o",
          {"--concat", "-gencode=arch=compute_80,code=sm_80", "--compress-mode=size",
           "-gencode=arch=compute_90,code=[sm_90,compute_90]"});
  ASSERT_THAT(assemble("concat.o", "B200@580", {"13.5"}), ExitsWith(0));
  EXPECT_THAT(images_in("out.o"), ElementsAre("sm_100.cubin"));
}

TEST_F(Assemble, LeavesRelocatablePtxToTheLinkAndWarnsOfWhatItCannotReach) {
  compile("12.9", "relocatable.o", {"-rdc=true", "-arch=compute_80"});
  ASSERT_THAT(assemble("relocatable.o", "H100", {"12.9"}), ExitsWith(0));
  EXPECT_THAT(images_in("out.o"), ElementsAre("sm_80.ptx"));
  EXPECT_THAT(assemble(sample("plain.ptx"), "H100", {"12.9"}).err,
              HasSubstr("the driver must still compile code of `plain.ptx`"));
}

}  // namespace
}  // namespace cubinet::test
