#include <fmt/core.h>

#include "audit/fixture.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

struct Row {
  std::string name;
  std::string gpu;
  std::string verdicts;
};

void PrintTo(const Row& row, std::ostream* stream) { *stream << row.name; }

std::vector<Row> rows() {
  const std::string table = read_file(source_path("tests/data/verdicts/verdicts.tsv"));
  std::vector<Row> rows;
  for (const std::string_view line : lines(table)) {
    if (line.empty() || line.starts_with('#') || line.starts_with("name\t")) continue;
    const std::vector<std::string_view> cells = split(line, "\t");
    rows.push_back({std::string(cells.at(0)), std::string(cells.at(3)), std::string(cells.at(4))});
  }
  return rows;
}

class BugReport : public Audit, public testing::WithParamInterface<Row> {};
INSTANTIATE_TEST_SUITE_P(Table, BugReport, testing::ValuesIn(rows()));

TEST_P(BugReport, GetsItsVerdictAndExitStatus) {
  const Outcome outcome =
      check({sample(GetParam().name + ".so"), "--gpu", GetParam().gpu, "--json"});
  const std::string found = JsonValue::parse(outcome.out)["pools"].items().at(0)["verdict"].text();
  EXPECT_THAT(split(GetParam().verdicts, "|"), Contains(found)) << outcome.out;
  EXPECT_THAT(outcome, ExitsWith(found == "native" || found == "jit" ? 0 : 1));
}

using Check = Audit;

TEST_F(Check, AFindingNamesTheFileKernelCauseAndFix) {
  copy("suffixed-ptx-is-no-fallback.so", "libattn.so");
  EXPECT_THAT(
      check({"libattn.so", "--gpu", "RTX 5090"}).out,
      AllOf(HasSubstr(
                "error[CB0201]: `libattn.so` has no image that runs on pool `RTX 5090` (sm_120)"),
            HasSubstr("kernels: `scale`"),
            HasSubstr("compute_90a PTX is specific to compute capability 9.0"),
            HasSubstr("`120-real`")));
}

TEST_F(Check, TheDriverIsBlamedWhereItIsTheObstacle) {
  const auto report = [&](const std::string& name, const std::string& gpu) {
    return check({sample(name + ".so"), "--gpu", gpu}).out;
  };
  EXPECT_THAT(report("compression-known", "A100@535"),
              AllOf(HasSubstr("CB0203"), HasSubstr("zstd"), HasSubstr("driver 550")));
  EXPECT_THAT(report("ptx-known-to-driver", "H100@525"), HasSubstr("PTX is version 8.4"));
  EXPECT_THAT(report("ptx-known-to-driver", "B200@550"), HasSubstr("predates"));
  EXPECT_THAT(report("trap-through-jit", "V100@590"), HasSubstr("keep this pool on driver 580"));
}

TEST_F(Check, WithNoDriverItSaysWhichOneIsNeeded) {
  EXPECT_THAT(check({sample("same-major.so"), "--gpu", "A100"}).out, HasSubstr("needs 525"));
  EXPECT_THAT(check({sample("compression-known.so"), "--gpu", "A100"}).out, HasSubstr("needs 550"));
}

TEST_F(Check, WithNoFleetItShowsEveryGeneration) {
  const Outcome outcome = check({sample("plain.o")});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out, AllOf(testing::ContainsRegex("sm_70 +Volta +- +fails"),
                                 testing::ContainsRegex("sm_89 +Ada +needs 525 +native"),
                                 testing::ContainsRegex("sm_120 +Blackwell +needs 575 +jit")));
}

TEST_F(Check, OnlyAKernelWithABodyElsewhereIsAStubForBeingEmptyOrAbsent) {
  const JsonValue report = check_json({sample("lookalikes.o"), "--gpu", "A100", "--gpu", "H100"});
  Arguments stubs;
  for (const JsonValue& diagnostic : report["diagnostics"].items())
    for (const JsonValue& kernel : diagnostic["kernels"].items())
      stubs.push_back(fmt::format("{} {} {}", diagnostic["code"].text(), kernel["symbol"].text(),
                                  kernel["body"].text()));
  EXPECT_THAT(stubs,
              ElementsAre("CB0204 _Z14only_on_hopperPi absent", "CB0205 _Z9gemm_sm90Pi empty"));
  EXPECT_EQ(report["pools"].items().at(1)["verdict"].text(), "native");
}

TEST_F(Check, ModulesForOneGenerationAreSetApartAndCanBeTrusted) {
  const std::string mixed = sample("one-object-lacks-the-gpu.so");
  EXPECT_THAT(check({mixed, "--gpu", "A100"}).out,
              AllOf(HasSubstr("error[CB0202]"), HasSubstr("fenced_increment")));
  EXPECT_THAT(check({mixed, "--gpu", "A100", "--trust-guards"}), ExitsWith(0));
  // Nothing else serves these, so there is nothing for a guard to choose.
  EXPECT_THAT(check({mixed, "--gpu", "T4", "--trust-guards"}), ExitsWith(1));
  EXPECT_THAT(check({sample("same-major.so"), mixed, "--gpu", "H100", "--trust-guards"}),
              ExitsWith(1));
  EXPECT_THAT(check({sample("empty-body.so"), "--gpu", "A100", "--trust-guards"}), ExitsWith(1));
}

TEST_F(Check, CountsThePtxThatAPoolMustCompile) {
  const JsonValue report = check_json({sample("plain.ptx"), "--gpu", "H100"});
  EXPECT_EQ(report["pools"].items().at(0)["counts"]["jit_bytes"].u64(),
            fs::file_size(sample("plain.ptx")));
  EXPECT_THAT(codes_in(report), ElementsAre("CB0207", "CB0215"));
}

TEST_F(Check, WarnsOfAKernelExportedWithDifferentTargets) {
  const auto codes = [&](const std::string& other) {
    return codes_in(check_json({sample("same-major.so"), sample(other), "--gpu", "L4"}));
  };
  EXPECT_THAT(codes("higher-minor.so"), Contains("CB0208"));
  EXPECT_THAT(codes("compression-known.so"), Not(Contains("CB0208")));
}

TEST_F(Check, InputToALinkIsNotTakenForCoverage) {
  EXPECT_EQ(verdict(sample("relocatable.o"), "H100"), "native");
  EXPECT_EQ(verdict(sample("linked_for_80.so"), "A100"), "native");
  EXPECT_EQ(verdict(sample("linked_for_80.so"), "H100"), "fails");
  EXPECT_EQ(verdict(sample("lto.o"), "A100"), "unknown");
  EXPECT_EQ(verdict(sample("lto.o"), "T4"), "fails");
}

TEST_F(Check, AllowAndDenyMoveTheExitStatusAndHideNothingElse) {
  EXPECT_THAT(check({sample("plain.o"), "--gpu", "B200", "--deny", "jit"}), ExitsWith(1));
  EXPECT_THAT(check({sample("empty-body.so"), "--gpu", "A100", "--allow", "stub"}), ExitsWith(0));
  const Arguments both{sample("empty-body.so"), sample("higher-minor.so"), "--gpu", "A100",
                       "--allow"};
  for (const auto& [allowed, status] :
       {std::pair("stub", 1), {"stub,partial", 1}, {"stub,fails", 0}, {"stubs", 2}}) {
    Arguments arguments = both;
    arguments.emplace_back(allowed);
    EXPECT_THAT(check(arguments), ExitsWith(status));
  }
  EXPECT_THAT(check({sample("plain.o"), "--allow", "jit", "--deny", "jit"}), ExitsWith(2));
}

TEST_F(Check, ABaselineSurvivesARebuildAndAcceptsNothingNew) {
  const std::string guarded =
      "namespace {\n__global__ void NAME(int* p) {\n#if __CUDA_ARCH__ >= 900\n*p = "
      "1;\n#endif\n}\n}\n"
      "void run_NAME(int* p) { NAME<<<1, 1>>>(p); }\n";
  const auto build = [&](const std::string& folder, const std::string& source) {
    write(folder + "/k.cu", source);
    must_run({nvcc(), "-fatbin", "-gencode", "arch=compute_80,code=sm_80", "-gencode",
              "arch=compute_90,code=sm_90", folder + "/k.cu", "-o", "ops-" + folder + ".fatbin"});
  };
  build("1.0", replace_all(guarded, "NAME", "first"));
  build("1.1", replace_all(guarded, "NAME", "second") + replace_all(guarded, "NAME", "first"));
  ASSERT_THAT(check({"ops-1.0.fatbin", "--gpu", "A100", "--write-baseline", "base.json"}),
              ExitsWith(0));
  EXPECT_THAT(check({"ops-1.0.fatbin", "--gpu", "A100", "--baseline", "base.json"}), ExitsWith(0));
  EXPECT_THAT(check({"ops-1.0.fatbin", "--gpu", "L4", "--baseline", "base.json"}), ExitsWith(1));
  EXPECT_THAT(check({"ops-1.0.fatbin", "--gpu", "H100", "--baseline", "base.json"}).out,
              HasSubstr("CB0217"));

  const Outcome next = check({"ops-1.1.fatbin", "--gpu", "A100", "--baseline", "base.json"});
  EXPECT_THAT(next, ExitsWith(1));
  EXPECT_THAT(next.out, AllOf(HasSubstr("::second"), Not(HasSubstr("::first"))));
  write("base.json", "[]");
  EXPECT_THAT(check({"ops-1.0.fatbin", "--baseline", "base.json"}).err, HasSubstr("CB0216"));
}

TEST_F(Check, NamesFromAFileStayTextInEveryReport) {
  const std::string name = "a\x1b[2J\n# <b>|[x](y)\xff.so";
  copy("same-major.so", "in/" + name);
  const Outcome outcome =
      check({"in", "--gpu", "H100", "--sarif", "out.sarif", "--markdown", "out.md"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\n#"))));
  EXPECT_THAT(paths_in("in"), ElementsAre(HasSubstr("[x](y)")));

  const std::string markdown = read("out.md");
  EXPECT_THAT(markdown, HasSubstr("| **fails** |"));
  for (const std::string_view line : lines(markdown))
    EXPECT_TRUE(line.starts_with("    ") || !(contains(line, "<b>") || contains(line, "[x]")))
        << line;

  const JsonValue sarif = JsonValue::parse(read("out.sarif"));
  EXPECT_EQ(sarif["version"].text(), "2.1.0");
  const JsonValue& result = sarif["runs"].items().at(0)["results"].items().at(0);
  EXPECT_EQ(result["ruleId"].text(), "CB0201");
  EXPECT_EQ(result["level"].text(), "error");
  EXPECT_THAT(
      result["locations"].items().at(0)["physicalLocation"]["artifactLocation"]["uri"].text(),
      testing::StartsWith("in/a%1B%5B2J%0A"));
}

class Embedded : public Audit {
 protected:
  void SetUp() override {
    ASSERT_THAT(
        cubinet({"embed", OPS_BUNDLE, "--name", "ops", "--source", "ops.c", "--header", "ops.h"}),
        ExitsWith(0));
    must_run({"cc", "-c", "-fPIC", "-I" + source_path("runtime/include").string(), "ops.c"});
  }
};

TEST_F(Embedded, IsJudgedAsTheBundleIsInAnObjectAndInAStrippedLibrary) {
  must_run({"cc", "-shared", "-s", "ops.o", sample("plain.o"), "-o", "ops.so"});
  for (const std::string gpu : {"A100", "H100", "V100"}) {
    EXPECT_EQ(verdict("ops.o", gpu), verdict(OPS_BUNDLE, gpu));
    EXPECT_EQ(verdict("ops.so", gpu), verdict(OPS_BUNDLE, gpu));
  }
  EXPECT_EQ(verdict("ops.so", "H100"), "native");
  EXPECT_THAT(codes_in(check_json({"ops.o", "--gpu", "H100"})), IsEmpty());
}

TEST_F(Embedded, AManifestIsNotBelievedAfterNvprune) {
  must_run(
      {oracle("nvprune"), "-gencode", "arch=compute_80,code=sm_80", "ops.o", "-o", "pruned.o"});
  EXPECT_EQ(verdict("pruned.o", "H100"), "fails");
  const Outcome outcome = check({"pruned.o", "--gpu", "A100", "--allow", "unknown,partial,stub"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, HasSubstr("CB0209"));
}

TEST_F(Embedded, ExtractsToTheFilesThatTheBundleDoes) {
  ASSERT_THAT(cubinet({"extract", OPS_BUNDLE, "-o", "from-file"}), ExitsWith(0));
  ASSERT_THAT(cubinet({"extract", "ops.o", "-o", "from-object"}), ExitsWith(0));
  EXPECT_THAT(run({"diff", "-r", "from-file", "from-object"}), ExitsWith(0));
}

}  // namespace
}  // namespace cubinet::test
