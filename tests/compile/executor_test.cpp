#include <latch>
#include <thread>

#include "compile/fake_tools.h"
#include "util/jobs.h"

namespace cubinet::test {
namespace {

using compile::Action;
using compile::ActionResult;
using compile::make_file;
using testing::HasSubstr;

class Executor : public FakeTools {
 protected:
  // Whether a new process would run it.
  bool misses(const Action& action) { return !restart().run(action).cached; }

  // Makes every file so far older than the action.
  void settle() {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    assemble.program.read_at = compile::file_time_now();
  }

  Action assemble{.program = {"ptxas", {}, digest_of("ptxas")},
                  .source = "k.cu",
                  .target = "sm_80",
                  .command = {{"/bin/ptxas", "-O3", "k.ptx"}, {}, path("")},
                  .inputs = {{"k.ptx", make_file("text")}},
                  .outputs = {"k.cubin"}};
};

TEST_F(Executor, RecallsOutputsAndMessagesAndCountsBoth) {
  assemble.outputs.emplace_back("unwritten");
  behave = [](const Action&, ActionResult& result) {
    result.err = "a warning";
    result.outputs[1] = nullptr;
  };
  restart().run(assemble);
  const ActionResult result = restart().run(assemble);
  EXPECT_THAT(runs, testing::IsEmpty());
  EXPECT_EQ(result.outputs.at(0)->bytes, "ptxas(text)");
  EXPECT_EQ(result.outputs.at(1), nullptr);
  EXPECT_EQ(result.err, "a warning");
  EXPECT_EQ(count("stage run: ptxas"), 1);
  EXPECT_EQ(count("stage hit: ptxas"), 1);
  ASSERT_EQ(executor->trace().size(), 1);
  EXPECT_TRUE(executor->trace()[0].cached);
}

TEST_F(Executor, MissesWhenAnyPartOfTheKeyChanges) {
  const std::function<void(Action&)> edits[] = {
      [](Action& action) { action.program.digest = digest_of("newer"); },
      [](Action& action) { action.command.arguments[1] = "-O0"; },
      [](Action& action) { std::swap(action.command.arguments[1], action.command.arguments[2]); },
      [](Action& action) { action.inputs[0].second = make_file("other"); },
      [](Action& action) { action.variables = {"PTXAS_FLAGS=-g"}; },
      [](Action& action) { action.facts = {{"the folder", "/here"}}; },
      [](Action& action) { action.outputs.emplace_back("k.map"); }};
  ASSERT_TRUE(misses(assemble));
  for (const auto& edit : edits) {
    Action edited = assemble;
    edit(edited);
    EXPECT_TRUE(misses(edited));
  }
  assemble.command.arguments[0] = "/elsewhere/ptxas";
  EXPECT_FALSE(misses(assemble));
}

TEST_F(Executor, RunsEqualActionsOnceAndAnEmptyCacheReportsNoHits) {
  restart(8);
  std::latch all_started(8);
  const auto run_one = [&](size_t) {
    all_started.arrive_and_wait();
    EXPECT_EQ(executor->run(assemble).outputs.at(0)->bytes, "ptxas(text)");
  };
  parallel_for(8, run_one, 8);
  EXPECT_EQ(runs.size(), 1);
  EXPECT_EQ(count("stage hit: ptxas"), 0);
}

TEST_F(Executor, KeepsAnErrorOnlyIfAskedAndNeverAKill) {
  for (const auto& [keep, status, is_kept] : {std::tuple{Action::Keep::success, 1, false},
                                              {Action::Keep::nothing, 0, false},
                                              {Action::Keep::errors_too, 128 + 9, false},
                                              {Action::Keep::errors_too, 255, true}}) {
    assemble.keep = keep;
    behave = [code = status](const Action&, ActionResult& result) { result.status = code; };
    restart().run(assemble);
    const ActionResult again = restart().run(assemble);
    EXPECT_EQ(again.cached, is_kept) << status;
    EXPECT_EQ(again.status, status);
  }
}

TEST_F(Executor, KeepsNothingOfAnUnknownProgramOrThatTheReviewRefuses) {
  Action unknown = assemble;
  unknown.program = compile::identify_program("ptxas", {path("no such file")}, store);
  Action refused = assemble;
  refused.review = [](const ActionResult&) { return false; };
  for (const Action& action : {unknown, unknown, refused, refused}) EXPECT_TRUE(misses(action));
  EXPECT_EQ(count("stage run: ptxas"), 4);
}

TEST_F(Executor, KeepsNothingOfAProgramThatIsReplacedWhileItRuns) {
  assemble.program.files = {write("ptxas", "old")};
  settle();
  behave = [&](const Action&, const ActionResult&) { write("ptxas", "new"); };
  EXPECT_TRUE(misses(assemble));
  EXPECT_TRUE(misses(assemble));
}

TEST_F(Executor, MissesWhenAFileThatTheRunReportedChanges) {
  write("a.h", "1");
  settle();
  assemble.review = [](ActionResult& result) {
    result.reads = {{"a.h"}};
    return true;
  };
  EXPECT_TRUE(misses(assemble));
  EXPECT_THAT(restart().run(assemble).reads.value().sources, testing::ElementsAre("a.h"));
  EXPECT_THAT(runs, testing::IsEmpty());
  write("a.h", "2");
  EXPECT_TRUE(misses(assemble));
}

TEST_F(Executor, KeysACopiedInputOnlyWhereAnOutputHoldsIt) {
  assemble.copied_input = "k.id";
  const auto with_id = [&](const char* id) {
    Action action = assemble;
    action.inputs.emplace_back("k.id", make_file(id));
    return action;
  };
  EXPECT_TRUE(misses(with_id("first")));
  EXPECT_TRUE(misses(with_id("second")));
  EXPECT_FALSE(misses(with_id("first")));

  behave = [](const Action&, ActionResult& result) { result.outputs = {make_file("nameless")}; };
  assemble.variables = {"ANOTHER=action"};
  EXPECT_TRUE(misses(with_id("first")));
  EXPECT_FALSE(misses(with_id("second")));
}

TEST_F(Executor, SharesAResultBetweenCheckoutsWithEachOnesPathInItsMessages) {
  const auto in = [&](const std::string& checkout) {
    Action action = assemble;
    action.command.arguments.push_back("-I" + checkout + "/include");
    action.checkout = PortablePaths(checkout);
    return action;
  };
  behave = [](const Action& action, ActionResult& result) {
    result.out = action.command.arguments.back();
  };
  restart().run(in("/one"));
  EXPECT_EQ(restart().run(in("/two")).out, "-I/two/include");
  EXPECT_THAT(runs, testing::IsEmpty());
}

TEST_F(Executor, AFailedStartLeavesNoEqualActionWaiting) {
  behave = [](const Action&, const ActionResult&) { throw_read_error("ptxas", EACCES); };
  restart();
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT(error_from([&] { executor->run(assemble); }), HasSubstr("ptxas"));
}

TEST_F(Executor, AKeySaysHowItDiffersFromTheNearestEarlierOne) {
  const auto explain = [&](const Arguments& flags, const std::string& variable) {
    compile::Key key("test");
    for (const std::string& flag : flags) key.add_flag({flag});
    return key.add_variable(variable).note_miss("k.cu", store);
  };
  EXPECT_EQ(explain({"-O2", "-DA"}, "CPATH=a"), "it is new to this cache");
  EXPECT_EQ(explain({"-O2", "-DA"}, "CPATH=a"), "its earlier result was not kept");
  EXPECT_EQ(explain({"-G", "-g"}, "LANG=C"),
            "flag `-G` is new, flag `-g` is new, variable `LANG` is new, flag `-DA` is gone, flag "
            "`-O2` is gone and variable `CPATH` is gone");
  EXPECT_EQ(explain({"-O2", "-DA"}, "CPATH=b"), "variable `CPATH` changed");
  EXPECT_EQ(explain({"-g", "-G"}, "LANG=C"), "the order of the flags changed");
  // A key that keeps coming back outlasts those that are seen once.
  for (int i = 0; i < 100; ++i) {
    explain({"-D" + std::to_string(i)}, "LANG=C");
    ASSERT_EQ(explain({"-G", "-g"}, "LANG=C"), "its earlier result was not kept");
  }
}

TEST_F(Executor, TheRealRunnerGivesAProgramItsInputsAndNothingElse) {
  const Action action{
      .command = {{"sh", "-c", R"(ls "$0"; cat "$0/in" >"$TMPDIR/out"; echo "$0in" >&2)",
                   "/cubinet-scratch/"},
                  {{"TMPDIR", "/cubinet-scratch/"}}},
      .inputs = {{"in", make_file("bytes")}},
      .outputs = {"out", "unwritten"}};
  const ActionResult result = compile::run_locally(action);
  EXPECT_EQ(result.out, "in\n");
  EXPECT_EQ(result.err, "/cubinet-scratch/in\n");
  EXPECT_EQ(result.outputs.at(0)->bytes, "bytes");
  EXPECT_EQ(result.outputs.at(1), nullptr);
  EXPECT_FALSE(fs::exists(result.scratch.base()));
}

}  // namespace
}  // namespace cubinet::test
