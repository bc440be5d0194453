// The graph, and each mode's rewrite of a plan for two targets, on fake tools.

#include "compile/compilation.h"
#include "compile/fake_tools.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using compile::Action;
using compile::ActionResult;
using compile::make_file;
using compile::Mode;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using toolkit::Tool;

toolkit::StagePlan plan_for_two_targets() {
  const auto scratch = [](const std::string& name) { return "/cubinet-scratch/" + name; };
  toolkit::StagePlan plan{.product = "product"};
  for (const std::string sm : {"80", "90"}) {
    const std::string target = "compute_" + sm;
    const std::string source = sm + ".ii";
    const std::string stub = sm + ".stub.c";
    const std::string ptx = sm + ".ptx";
    plan.stages.push_back(
        {Tool::preprocessor, target, {"gcc", "-E", "k.cu", "-o", scratch(source)}, {}, {source}});
    plan.stages.push_back(
        {Tool::cicc,
         target,
         {"cicc", "--new", "-arch", target, "--module_id_file_name", scratch("id"),
          "--stub_file_name", scratch(stub), scratch(source), "-o", scratch(ptx)},
         {"id", source},
         {stub, ptx}});
    plan.stages.push_back({Tool::ptxas,
                           "sm_" + sm,
                           {"ptxas", "-arch=sm_" + sm, scratch(ptx), "-o", scratch(sm + ".cubin")},
                           {ptx},
                           {sm + ".cubin"}});
  }
  plan.stages.push_back(
      {Tool::fatbinary, "host", {"fatbinary"}, {"80.cubin", "90.cubin"}, {"product"}});
  return plan;
}

class Modes : public FakeTools {
 protected:
  Modes() {
    behave = [this](const Action& action, ActionResult& result) {
      if (action.program.name == "preprocess")
        result.outputs = {make_file("# 1 \"k.cu\"\n" + source)};
      if (action.program.name == "cicc")
        result.outputs = {make_file("stub"), make_file(is_trial(action) ? trial_ptx : "code")};
      if (misbehave) misbehave(action, result);
    };
  }

  // `verify` mode runs cicc twice for a target, and first as nvcc would.
  bool is_trial(const Action& cicc) const {
    return std::ranges::count(runs, "cicc " + cicc.target) > 1;
  }

  // Returns the product, or why there is none.
  std::string compile(Mode mode) {
    compile::Sccache no_sccache(store, {});
    compile::Compilation compilation{
        restart(), no_sccache, {{.directory = path("")}, mode}, {.source = "k.cu"}, plan};
    for (const toolkit::Stage& stage : plan.stages)
      compilation.tools.programs[stage.tool] = {std::string(to_string(stage.tool)), {}, Digest()};
    JobPool pool(1);
    const auto graph = compilation.make_graph(pool, 0);
    graph->put("id", make_file("module id"));
    std::string outcome;
    graph->start([&](const compile::Graph& ended) {
      for (const auto& [line, result] : ended.results()) outcome += result.err;
      if (const compile::File made = ended.get("product")) outcome += made->bytes;
      outcome = ended.not_understood().value_or(outcome);
    });
    pool.run();
    return outcome;
  }

  void make_fail(const std::string& run, int status, const std::string& message) {
    misbehave = [=](const Action& action, ActionResult& result) {
      if (action.program.name + ' ' + action.target == run)
        result = {{.status = status, .err = message}, result.outputs};
    };
  }

  toolkit::StagePlan plan = plan_for_two_targets();
  std::string source = "int host_only() { return 1; }\n__attribute__((global)) void k() {}\n";
  std::string trial_ptx = "code";
  std::function<void(const Action&, ActionResult&)> misbehave;
  const std::string product = "fatbinary(ptxas(code)ptxas(code))";
};

TEST_F(Modes, ExactRunsEachStageOnceWithTheLongestChainsFirst) {
  EXPECT_EQ(compile(Mode::exact), product);
  EXPECT_THAT(runs, ElementsAre("preprocess compute_80", "preprocess compute_90", "cicc compute_80",
                                "cicc compute_90", "ptxas sm_80", "ptxas sm_90", "fatbinary host"));
  EXPECT_EQ(executor->trace().size(), runs.size());
}

TEST_F(Modes, ExactRerunsOnlyWhatAnEditReaches) {
  compile(Mode::exact);
  source += "int more;\n";
  EXPECT_EQ(compile(Mode::exact), product);
  EXPECT_THAT(runs, Contains("cicc compute_80"));
  EXPECT_THAT(runs, Not(Contains("ptxas sm_80")));
}

// The fake's PTX is the same for any input, and its bitcode is of no known kind.
class Halves : public Modes {
 protected:
  Halves() {
    for (toolkit::Stage& stage : plan.stages) std::erase(stage.arguments, "--new");
    misbehave = [this](const Action& action, ActionResult& result) {
      const std::string& half = action.command.arguments.back();
      if (action.program.name == "probe" || action.program.name == "optimiser")
        result.outputs.assign(action.outputs.size(), make_file("code"));
      if (half.ends_with(".bc") && action.program.name == "cicc")
        result.outputs[1] = make_file(bitcode);
      if (half == "/cubinet-scratch/ir.ptx" && action.program.name == "probe")
        result.outputs[0] = make_file(probed);
    };
  }

  std::string bitcode = "a newer format";
  std::string probed = "code";
};

TEST_F(Modes, CiccRunsWholeWithAnOptionThatIsNotKnown) {
  EXPECT_EQ(compile(Mode::exact), product);
  EXPECT_EQ(count("not split: cicc: option --new"), 2);
}

TEST_F(Halves, UnknownBitcodeIsKeyedOnItsBytes) {
  EXPECT_EQ(compile(Mode::exact), product);
  source += "int more;\n";
  EXPECT_EQ(compile(Mode::exact), product);
  EXPECT_THAT(runs, Not(Contains(testing::AnyOf(HasSubstr("optimiser"), HasSubstr("probe")))));
  source += "int yet_more;\n";
  bitcode += '!';
  EXPECT_EQ(compile(Mode::exact), product);
  EXPECT_THAT(runs, Contains("optimiser compute_80"));
  EXPECT_EQ(count("not split: optimiser keyed on all its input: it is not LLVM bitcode"), 6);
}

TEST_F(Halves, AreNotUsedIfTheyMakeOtherCodeOfTheProbe) {
  probed = "other code";
  EXPECT_EQ(compile(Mode::exact), product);
  EXPECT_EQ(count("stage run: optimiser"), 0);
  EXPECT_EQ(count("not split: cicc: its halves failed the probe"), 2);
}

TEST_F(Modes, AFailureStopsLaterLinesButNotEarlierOnes) {
  make_fail("preprocess compute_90", 1, "an error");
  EXPECT_EQ(compile(Mode::exact), "an error");
  EXPECT_THAT(runs, Contains("ptxas sm_80"));

  make_fail("preprocess compute_80", 1, "an error");
  EXPECT_EQ(compile(Mode::exact), "an error");
  EXPECT_THAT(runs, ElementsAre("preprocess compute_80"));
}

TEST_F(Modes, WhatNvccWouldNotDoLeavesTheCommandToIt) {
  make_fail("ptxas sm_80", 128 + 9, "");
  EXPECT_EQ(compile(Mode::exact), "a tool was killed");
  make_fail("fatbinary host", 1, "fatal error: 90.stub.c: No such file or directory\n");
  EXPECT_EQ(compile(Mode::exact), "unknown pipeline: an input that is not named");
  misbehave = [](const Action&, ActionResult& result) { result.outputs[0] = nullptr; };
  EXPECT_EQ(compile(Mode::exact), "unknown pipeline: a missing output");
}

TEST_F(Modes, FastSlicesNothingIfCiccDoesNotRunInHalves) {
  EXPECT_EQ(compile(Mode::fast), product);
  EXPECT_EQ(count("stage run: cicc"), 2);
  EXPECT_EQ(count("fast mode: not pruned: cicc does not run in halves"), 1);
}

TEST_F(Halves, FastSlicesNothingIfTheWitnesssBitcodeIsOfAnUnknownKind) {
  EXPECT_EQ(compile(Mode::fast), product);
  EXPECT_EQ(count("stage run: cicc"), 2);
  EXPECT_EQ(count("fast mode: not pruned: the witness's IR cannot be read"), 1);
}

TEST_F(Modes, FastCompilesAnEarlierTargetThoughTheWitnessNeverStarts) {
  make_fail("preprocess compute_90", 1, "an error");
  EXPECT_EQ(compile(Mode::fast), "an error");
  EXPECT_THAT(runs, Contains("ptxas sm_80"));
}

TEST_F(Modes, FastLeavesAStageWithAnInputThatItDoesNotKnowAsItIs) {
  plan.stages[4].inputs.emplace_back("80.ptx");
  EXPECT_EQ(compile(Mode::fast), product);
  EXPECT_EQ(count("fast mode: not pruned: it reads more than a source and the module id"), 1);
}

TEST_F(Modes, VerifyAssemblesTheSamePtxOnce) {
  EXPECT_EQ(compile(Mode::verify), product);
  EXPECT_EQ(count("stage run: cicc"), 4);
  EXPECT_EQ(count("stage run: ptxas"), 2);
  EXPECT_EQ(count("fast mode: verified: the same PTX"), 2);
  EXPECT_EQ(count("stage hit: cicc") + count("stage hit: ptxas"), 0);
}

TEST_F(Modes, VerifyPassesOtherPtxWithTheSameMachineCode) {
  trial_ptx = "other";
  misbehave = [](const Action& action, ActionResult& result) {
    if (action.program.name == "ptxas") result.outputs = {make_file("ptxas(code)")};
  };
  EXPECT_EQ(compile(Mode::verify), product);
  EXPECT_EQ(count("stage run: ptxas"), 4);
  EXPECT_EQ(count("fast mode: verified: the same machine code from other PTX"), 2);
}

TEST_F(Modes, VerifyFailsOnOtherMachineCode) {
  trial_ptx = "other";
  EXPECT_THAT(error_from([&] { compile(Mode::verify); }),
              HasSubstr("the device code differs for sm_"));
}

TEST_F(Modes, VerifyTakesNoStepAfterATrialThatFailed) {
  misbehave = [this](const Action& action, ActionResult& result) {
    if (action.program.name == "cicc" && is_trial(action)) result.status = 1;
  };
  plan.stages.erase(plan.stages.begin() + 3, plan.stages.end());
  EXPECT_THAT(error_from([&] { compile(Mode::verify); }),
              HasSubstr("it compiles only in exact mode"));
  EXPECT_EQ(count("stage run: ptxas"), 1);
}

TEST_F(Modes, VerifyReportsAnErrorOfTheSourceAsNvccDoes) {
  make_fail("cicc compute_80", 1, "an error");
  EXPECT_EQ(compile(Mode::verify), "an error");
}

}  // namespace
}  // namespace cubinet::test
