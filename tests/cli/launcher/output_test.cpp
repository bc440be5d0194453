// Whatever lies at an output's path, the launcher leaves what nvcc would, or fails.

#include <unistd.h>

#include "cli/launcher/compiling.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

class Outputs : public Compiling {
 protected:
  Outputs() {
    write("k.cu", kernel_storing("1"));
    if (geteuid() == 0) prefix = {"setpriv", "--bounding-set=-all", "--inh-caps=-all"};
  }

  // Prepares the folder `o` with shell commands, compiles into it, and describes what is left.
  std::string left_by(const Arguments& command, const std::string& preparation) const {
    must_run({"sh", "-ec", "mkdir -p o; chmod u+w o; rm -r o; mkdir o; cd o\n" + preparation});
    const Outcome outcome =
        run_here(prefix + command + Arguments{"-o", "o/out", "-MD", "-MF", "o/out.d"});
    return testing::PrintToString(outcome) +
           must_run({"sh", "-c", "cd o; chmod u+w .; stat -c '%n %F %h %a' *; cksum * 2>&1; :"});
  }

  void expect_same_files(const Arguments& arguments, const std::string& preparation) const {
    const Arguments plain{compiler, "--keep", "--keep-dir", fs::canonical(path("../kept"))};
    EXPECT_EQ(
        left_by(Arguments{built_path("bin/cubinet-launch"), compiler} + arguments, preparation),
        left_by(plain + arguments, preparation))
        << preparation;
  }

  static constexpr const char* symbolic_links =
      "for f in out out.d; do echo old >$f.other; ln -s $f.other $f; done";
  static constexpr const char* hard_links =
      "for f in out out.d; do echo old >$f.other; ln $f.other $f; done";
  static constexpr const char* dangling_link = "ln -s other out";
  static constexpr const char* read_only = "echo old >out; chmod 444 out";
  const Arguments to_fatbin{"-fatbin", no_runtime, "k.cu"};
};

TEST_F(Outputs, OfNvidiasToolsAreWrittenThroughLinks) {
  expects_plain_nvcc = true;
  for (const char* preparation :
       {symbolic_links, hard_links, dangling_link, read_only, "echo old >out; chmod 600 out",
        "touch out out.d; chmod a-w .", "touch out.d; chmod 444 out.d", "mkdir out",
        "ln -s /dev/null out"})
    expect_same_files(to_fatbin, preparation);
  EXPECT_EQ(count("plain nvcc: an unusual output"), 3);
}

TEST_F(Outputs, StagesThatRanBeforePlainNvccAreInTheTrace) {
  expects_plain_nvcc = true;
  environment["CUBINET_TRACE"] = path("trace.json");
  left_by({built_path("bin/cubinet-launch"), compiler, "-c", "k.cu"}, dangling_link);
  ASSERT_EQ(count("plain nvcc: an unusual output"), 1);
  EXPECT_THAT(read("trace.json"), testing::HasSubstr("ptxas"));
}

TEST_F(Outputs, ObjectsReplaceLinks) {
  expects_plain_nvcc = true;
  for (const char* preparation : {symbolic_links, hard_links})
    expect_same_files({"-c", "k.cu"}, preparation);
  EXPECT_EQ(count("direct hits"), 1);
  // Assemblers differ on this one.
  left_by({built_path("bin/cubinet-launch"), compiler, "-c", "k.cu"}, dangling_link);
  EXPECT_EQ(count("plain nvcc: an unusual output"), 1);
}

TEST_F(Outputs, ThatCannotBeWrittenFailTheCompile) {
  for (const Arguments& output : {Arguments{"-o", "/dev/full"}, {"-MD", "-MF", "/dev/full"}}) {
    const Outcome outcome = launch(to_fatbin + output);
    EXPECT_THAT(outcome, ExitsWith(1));
    EXPECT_THAT(outcome.err, HasSubstr("No space left on device"));
  }
}

TEST_F(Outputs, AreNeverLeftCut) {
  ASSERT_THAT(launch(to_fatbin), ExitsWith(0));
  write("plain", "old");
  must_run({"ln", write("other", "old"), "linked"});
  prefix = {"prlimit", "--fsize=500"};
  for (const char* output : {"plain", "linked"})
    EXPECT_THAT(launch(to_fatbin + Arguments{"-o", output}), ExitsWith(1));
  EXPECT_EQ(read("plain"), "old");
  EXPECT_FALSE(fs::exists(path("linked")));
}

}  // namespace
}  // namespace cubinet::test
