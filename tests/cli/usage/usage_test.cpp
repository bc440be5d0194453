// Help, completion and the terminal.

#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Arguments lines_of(std::string_view text) {
  const auto views = lines(text);
  return {views.begin(), views.end()};
}

class Usage : public Workspace {
 protected:
  Arguments commands() const { return lines_of(cubinet({"--complete", ""}).out); }

  std::string in_terminal(size_t columns, const std::string& arguments,
                          Environment environment = {}, const fs::path& program = "cubinet") const {
    environment.insert({{"TERM", "xterm"}, {"NO_COLOR", ""}});
    const std::string command = "stty cols " + std::to_string(columns) + "; " +
                                shell_quote(built_path("bin" / program).native()) + ' ' + arguments;
    return run({"script", "-qec", command, "/dev/null"}, environment).out;
  }

  // `words` are as Bash splits the line.
  Arguments bash_offers(const Arguments& words) const {
    Arguments command = {"bash", "-c",
                         R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cubinet "$1"
                            for word in "${COMPREPLY[@]}"; do echo "$word"; done)",
                         source_path("packaging/completions/cubinet.bash"),
                         built_path("bin/cubinet")};
    command.insert(command.end(), words.begin(), words.end());
    return lines_of(must_run(command));
  }

  Arguments fish_offers(const std::string& line) const {
    return lines_of(must_run(
        {"fish", "--no-config", "-c", "set -p PATH $argv[1]; source $argv[2]; complete -C $argv[3]",
         built_path("bin"), source_path("packaging/completions/cubinet.fish"), line},
        {{"HOME", path("")}}));
  }
};

TEST_F(Usage, EveryHelpHasAnExampleAndIsInTheReference) {
  const std::string reference = read_file(source_path("docs/command-line.md")) +
                                read_file(source_path("docs/audit-commands.md"));
  std::vector<Arguments> requests = {{built_path("bin/cubinet"), "--help"},
                                     {built_path("bin/cubinet-launch"), "--help"}};
  for (const std::string& command : commands())
    requests.push_back({built_path("bin/cubinet"), command, "--help"});
  ASSERT_GT(requests.size(), 10);
  for (const Arguments& request : requests) {
    const std::string help = must_run(request);
    EXPECT_THAT(std::string(help.substr(std::min(help.find("\nExample:\n"), help.size()))),
                HasSubstr("cubinet"))
        << request[1];
    EXPECT_TRUE(contains(reference, help)) << "the reference in docs lacks:\n" << help;
  }
}

TEST_F(Usage, ACommandLooksForTheToolkitInTheOrderThatItsHelpGives) {
  const auto root = [](const char* version) { return nvcc(version).parent_path().parent_path(); };
  const std::map<std::string, std::string> versions{
      {"CUDACXX", "12.0"}, {"PATH", "12.4"}, {"CUDA_HOME", "12.9"}, {"CUDA_PATH", "13.2"}};
  for (const auto& [command, before_version] : std::vector<std::pair<Arguments, std::string>>{
           {{"run", "--", "/bin/true"}, "targets, with CUDA "},
           {{"plan", "--gpu", "L4"}, "Toolkit: CUDA "}}) {
    Environment environment{{"CUDACXX", nvcc("12.0")},
                            {"PATH", nvcc("12.4").parent_path()},
                            {"CUDA_HOME", root("12.9")},
                            {"CUDA_PATH", root("13.2")}};
    const std::string help = cubinet({command[0], "--help"}).out;
    const std::string order = help.substr(help.find("(default:", help.find("--nvcc")));
    const auto words = split(order, ", \n");
    for (size_t i = 1; i <= versions.size(); ++i) {
      const std::string variable(words.at(i));
      ASSERT_TRUE(versions.contains(variable)) << help;
      const Outcome outcome = cubinet(command, environment);
      EXPECT_THAT(outcome.out + outcome.err, HasSubstr(before_version + versions.at(variable)));
      environment[variable] = "";
    }
  }
}

TEST_F(Usage, JsonHasDiagnosticsEvenWhereThereAreNone) {
  for (const char* action : {"stats", "clear"})
    EXPECT_THAT(cubinet({"cache", action, "--json"}).out, HasSubstr(R"("diagnostics": [])"));
}

TEST_F(Usage, HelpAndTablesFitANarrowTerminal) {
  const auto expect_to_fit = [](const std::string& text) {
    EXPECT_GT(lines(text).size(), 5) << text;
    for (const std::string_view line : lines(text)) EXPECT_LE(display_width(line), 44) << line;
  };
  const Environment plain = {{"NO_COLOR", "1"}, {"CUDACXX", nvcc()}};
  for (const char* arguments : {"--help", "build --help", "check --help"}) {
    const std::string help = in_terminal(44, arguments, plain);
    expect_to_fit(help.substr(0, help.find("Example")));
  }
  const std::string launcher = in_terminal(44, "--help", plain, "cubinet-launch");
  expect_to_fit(launcher.substr(0, launcher.find("Example")));
  const std::string plan = in_terminal(44, "plan --gpu A100@580 --gpu H100@580", plain);
  expect_to_fit(plan.substr(0, plan.find("Toolkit")));
}

TEST_F(Usage, ColourIsOnlyForATerminalThatWantsIt) {
  EXPECT_THAT(in_terminal(80, "chekc"), HasSubstr("\033["));
  EXPECT_THAT(in_terminal(80, "chekc", {{"NO_COLOR", "1"}}), Not(HasSubstr("\033")));
  EXPECT_THAT(in_terminal(80, "chekc", {{"TERM", "dumb"}}), Not(HasSubstr("\033")));
  EXPECT_THAT(cubinet({"chekc"}).err, Not(HasSubstr("\033")));
}

TEST_F(Usage, BashCompletesCommandsOptionsAndChoicesAndLeavesFilesToTheShell) {
  EXPECT_THAT(bash_offers({"ch"}), ElementsAre("check"));
  EXPECT_THAT(bash_offers({"check", "a.so", "--sa"}), ElementsAre("--sarif"));
  EXPECT_THAT(bash_offers({"build", "--mode", ""}), ElementsAre("exact", "fast", "verify"));
  EXPECT_THAT(bash_offers({"build", "--mode", "=", "f"}), ElementsAre("fast"));
  EXPECT_THAT(bash_offers({"cache", "--json", "z"}), ElementsAre("zero"));
  EXPECT_THAT(bash_offers({"check", "--fleet", ""}), IsEmpty());
  EXPECT_THAT(bash_offers({"build", "a.cu", "--", "--m"}), IsEmpty());
  EXPECT_THAT(bash_offers({"nonsense", "-"}), IsEmpty());
}

TEST_F(Usage, FishCompletesTheSame) {
  write("fleet.toml", "");
  EXPECT_THAT(fish_offers("cubinet ch"), ElementsAre("check"));
  EXPECT_THAT(fish_offers("cubinet build --mode "), ElementsAre("exact", "fast", "verify"));
  EXPECT_THAT(fish_offers("cubinet check --fleet fl"), ElementsAre("fleet.toml"));
}

}  // namespace
}  // namespace cubinet::test
