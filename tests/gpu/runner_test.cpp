// The kit's script, with shell scripts in place of the programs that it runs.
#include <chrono>
#include <thread>

#include "kit_folder.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Runner : public KitFolder {
 protected:
  void SetUp() override {
    for (const char* name : {"run.sh", "runner"}) link(name, built_path("gpu-kit") / name);
    program("questions", R"(echo 'data  {"simulated": false}')");
    for (const char* name : {"streams", "prebuilt"}) program(name, "echo 'pass  it: works'");
  }

  void program(const std::string& name, const std::string& body) const {
    fs::permissions(write("kit/" + name, "#!/bin/sh\n" + body + '\n'), fs::perms::owner_all);
  }

  // `kernels check`, with steps of these names. The body has a step's name in $3.
  void group(const std::string& names, const std::string& body) const {
    program("kernels", "[ $2 != --list ] || exec printf 'step  %s\\n' " + names + '\n' + body);
  }

  // Of the process whose number is in that file of the kit. A killed one may linger for a moment.
  bool ends(const std::string& file) const {
    const std::string state = fmt::format("/proc/{}/stat", trim(read("kit/" + file)));
    for (int i = 0; i < 500; ++i, std::this_thread::sleep_for(10ms))
      if (contains(try_read_file(state).value_or(") Z"), ") Z")) return true;
    return false;
  }
};

TEST_F(Runner, PassesWhenEveryStepPassesOrIsSkipped) {
  program("prebuilt", "echo '  skip  it: needs two GPUs'");
  const Outcome outcome = run_kit({"streams", "prebuilt"});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("All checks passed"), Not(HasSubstr("SIMULATED"))));
  EXPECT_THAT(statuses(), ElementsAre("machine: passed", "streams: passed", "prebuilt: skipped"));
  EXPECT_EQ(step("prebuilt")["why"], "it: needs two GPUs");
  EXPECT_EQ(record()["finished"], true);
}

TEST_F(Runner, KillsAHungStepThatIgnoresSigtermWithItsChildrenAndGoesOn) {
  program("streams", R"(trap '' TERM; echo 'pass  first: fine'; echo "$TMPDIR" >scratch
                        sleep 300 & echo $! >child; wait)");
  EXPECT_THAT(run_kit({"--timeout=2", "streams", "prebuilt"}), ExitsWith(1));
  EXPECT_THAT(statuses(), ElementsAre("machine: passed", "streams: timed out", "prebuilt: passed"));
  EXPECT_EQ(step("streams")["checks"][0]["text"], "first: fine");
  EXPECT_TRUE(ends("child"));
  EXPECT_FALSE(path_exists(trim(read("kit/scratch"))));
}

TEST_F(Runner, DoesNotWaitForWhatAFinishedStepLeftRunning) {
  program("streams", "sleep 300 & echo $! >child");
  EXPECT_THAT(run_kit({"streams"}), ExitsWith(0));
  EXPECT_TRUE(ends("child"));
}

TEST_F(Runner, TellsACrashAFailureAndAMissingProgramApart) {
  group("crash status line good", R"(case $3 in
    crash) kill -SEGV $$ ;; status) echo why; exit 2 ;; line) echo 'FAIL  it: is wrong' ;; esac)");
  const Outcome outcome = run_kit({"kernels", "loader", "example-gemm"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, Not(HasSubstr("All checks passed")));
  EXPECT_THAT(statuses(),
              ElementsAre("machine: passed", "kernels/crash: crashed", "kernels/status: failed",
                          "kernels/line: failed", "kernels/good: passed", "loader: missing",
                          "example-gemm: missing"));
  EXPECT_EQ(step("kernels/status")["output"], Json::array({"why"}));
}

TEST_F(Runner, RecordsWhatDoesNotFitTheBudgetAsNotRun) {
  program("streams", "sleep 300");
  EXPECT_THAT(run_kit({"--budget=2", "streams", "prebuilt"}), ExitsWith(1));
  EXPECT_THAT(statuses(), ElementsAre("machine: passed", "streams: not run", "prebuilt: not run"));
  EXPECT_LT(record()["seconds"], 10) << "the step's own limit is 30 s";
}

TEST_F(Runner, PostponesAGroupThatKeepsHanging) {
  group("a b c", "[ $3 = c ] || sleep 300");
  EXPECT_THAT(run_kit({"--timeout=1", "kernels", "streams"}), ExitsWith(1));
  EXPECT_THAT(statuses(),
              ElementsAre("machine: passed", "kernels/a: timed out", "kernels/b: timed out",
                          "streams: passed", "kernels/c: passed"));
}

TEST_F(Runner, KeepsItsRecordAndLeavesNoStepBehindWhenItIsCutOff) {
  for (const auto& [name, number] : {std::pair("TERM", 15), {"KILL", 9}}) {
    program("prebuilt", fmt::format("echo $$ >step; kill -{} $PPID; exec sleep 300", name));
    EXPECT_THAT(run_kit({"streams", "prebuilt", "python"}, {{"TMPDIR", path("")}}),
                ExitsWith(128 + number));
    EXPECT_THAT(statuses(), ElementsAre("machine: passed", "streams: passed", "prebuilt: not run",
                                        "python: not run"));
    EXPECT_EQ(record()["finished"], false);
    EXPECT_TRUE(ends("step"));
  }
}

TEST_F(Runner, RunsNothingMoreIfTheDriverHangs) {
  program("questions", "sleep 300");
  const Outcome outcome = run_kit({"--timeout=1", "streams"});
  EXPECT_THAT(outcome, ExitsWith(2));
  EXPECT_THAT(outcome.out, HasSubstr("Nothing ran on a GPU"));
  EXPECT_THAT(statuses(), ElementsAre("machine: timed out", "streams: not run"));
}

TEST_F(Runner, RunsOnlyTheChosenStepsAndListsThem) {
  group("a/x a/y ab", "echo $3 >>ran");
  EXPECT_EQ(run_kit({"--list", "kernels", "streams"}).out,
            "machine\nkernels/a/x\nkernels/a/y\nkernels/ab\nstreams\n");
  EXPECT_FALSE(path_exists(path("cubinet-record.json")));
  EXPECT_THAT(run_kit({"kernels/a"}), ExitsWith(0));
  EXPECT_EQ(read("kit/ran"), "a/x\na/y\n");

  EXPECT_THAT(run_kit({"kernels/b"}), ExitsWith(1));
  EXPECT_THAT(statuses(), Contains("kernels: missing"));
}

TEST_F(Runner, RunsNothingForABadCommandLineOrARecordThatCannotBeWritten) {
  program("questions", "touch ran");
  for (const char* word : {"stream", "streams/x", "--size=100", "--budget=0", "--timeout=soon",
                           "--fast", "--record=kit/questions/record.json"}) {
    const Outcome outcome = run_kit({word});
    EXPECT_THAT(outcome, ExitsWith(2)) << word;
    EXPECT_NE(outcome.err, "") << word;
  }
  fs::remove(path("kit/runner"));
  EXPECT_THAT(run_kit({}), ExitsWith(2));
  EXPECT_FALSE(path_exists(path("kit/ran")));
}

TEST_F(Runner, RanksTheSweepByTime) {
  group("2 3 1", R"(echo "data  {\"sweep\": {\"gemm\": {\"stages$3\": {\"ms\": $3}}}}")");
  EXPECT_THAT(run_kit({"kernels"}).out, HasSubstr("The fastest setting for gemm is stages1"));
  EXPECT_EQ(record()["sweep"]["gemm"], parse_json(R"([{"setting": "stages1", "ms": 1},
      {"setting": "stages2", "ms": 2}, {"setting": "stages3", "ms": 3}])"));
}

TEST_F(Runner, KeepsTheRecordValidAndSmallWhateverAStepPrints) {
  program("streams", R"(printf 'FAIL  bytes: \377\376\000"\\\033[2J\n'; yes / | head -c 3000000)");
  program("prebuilt", R"(printf 'data  {"timings": \377\n'; yes /a | tr -d '\n' | head -c 500000)");
  const Outcome outcome = run_kit({"streams", "prebuilt"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, Not(HasSubstr("\033")));
  EXPECT_THAT(statuses(), ElementsAre("machine: passed", "streams: failed", "prebuilt: failed"));
  EXPECT_THAT(step("streams")["checks"][0].value("text", ""), HasSubstr("bytes: "));
  EXPECT_LT(read("cubinet-record.json").size(), 10'000);
}

TEST_F(Runner, KeepsNamesPathsAndUuidsOutOfTheRecord) {
  program("streams", R"sh(echo "FAIL  it: marguerite on $(uname -n) cannot open $HOME/secret/lib.so"
    echo 'File "/srv/secret/run.py", GPU-1b2c3d4e-0a1b-2c3d-4e5f-60718293a4b5, gemm/sm80.cu'
    echo "data  {\"timings\": {\"x\": {\"why\": \"$HOME/secret/cublas is missing\"}}}")sh");
  run_kit({"streams"}, {{"USER", "marguerite"}, {"HOME", "/people/m dupont"}});
  EXPECT_EQ(step("streams")["checks"][0]["text"], "it: USER on HOST cannot open .../lib.so");
  EXPECT_EQ(step("streams")["output"][0], R"(File ".../run.py", GPU-UUID, gemm/sm80.cu)");
  EXPECT_EQ(record()["timings"]["x"]["why"], ".../cublas is missing");
}

}  // namespace
}  // namespace cubinet::test
