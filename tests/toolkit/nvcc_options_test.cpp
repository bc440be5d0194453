// The table of nvcc's options, held against the real toolkits.
#include "toolkit/nvcc_options.h"

#include <set>

#include "harness/workspace.h"
#include "toolkit/command.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using toolkit::Arity;
using toolkit::OptionKind;

class NvccOptions : public Workspace {
 protected:
  // Empty if the command is cached.
  std::string reason_for_plain_nvcc(Arguments flags) const {
    flags.insert(flags.begin(), {"-c", "a.cu"});
    try {
      toolkit::read_nvcc_command(flags, path(""));
      return {};
    } catch (const toolkit::NotUnderstood& reason) {
      return reason.what();
    }
  }
};

TEST_F(NvccOptions, HaveTheNamesInEachToolkitsHelpOrGoToPlainNvcc) {
  for (const char* version : {"12.0", "12.4", "12.9", "13.0", "13.2", "13.5"}) {
    const std::string help = must_run({nvcc(version), "--help"});
    size_t known = 0;
    for (const std::string_view line : lines(help)) {
      if (!line.starts_with("--")) continue;
      SCOPED_TRACE(line);
      // `--output-file <file>    (-o)`
      const std::vector<std::string_view> words = split(line, " ()");
      const toolkit::NvccOption option = toolkit::find_nvcc_option(words.front());
      if (option.kind != OptionKind::unknown) {
        EXPECT_EQ(option.short_name, words.back());
        ++known;
        continue;
      }
      for (const std::string& name : {std::string(words.front()), std::string(words.back())})
        EXPECT_EQ(reason_for_plain_nvcc({name}), "option " + name);
    }
    EXPECT_GT(known, 90) << version;
  }
}

// The help is no guide to this: it shows no value for `-MF`, and leaves out `-Xcicc`.
TEST_F(NvccOptions, TakeAValueExactlyWhereNvccAsksForOne) {
  for (const char* version : {"12.0", "13.5"}) {
    for (const toolkit::NvccOption& option : toolkit::nvcc_options()) {
      const std::string answer = run({nvcc(version), std::string(option.long_name)}).err;
      if (contains(answer, "Unknown option"))
        EXPECT_NE(version, newest_toolkit) << answer;
      else
        EXPECT_EQ(contains(answer, "argument expected"),
                  option.arity != Arity::flag && option.arity != Arity::optional)
            << option.long_name << " in " << version;
    }
  }
}

TEST_F(NvccOptions, HaveOneRowEach) {
  std::set<std::string_view> names;
  for (const toolkit::NvccOption& option : toolkit::nvcc_options()) {
    EXPECT_TRUE(names.insert(option.long_name).second) << option.long_name;
    EXPECT_EQ(toolkit::find_nvcc_option(option.short_name).long_name, option.long_name);
    EXPECT_EQ(option.kind == OptionKind::phase, !option.extension.empty()) << option.long_name;
  }
}

TEST_F(NvccOptions, AreParsedInEachSpelling) {
  std::vector<std::string> found;
  for (const toolkit::NvccArgument& argument :
       toolkit::parse_nvcc_arguments({"-DA=1", "-D=B", "-I", "-c", "-t4", "-time", "-Ofc", "max",
                                      "-Ofc", "-O3", "-G=1", "a=b.cu"}))
    found.push_back(std::string(argument.long_name) + ':' + argument.value);
  EXPECT_THAT(found,
              testing::ElementsAre("--define-macro:A=1", "--define-macro:B", "--include-path:-c",
                                   "--threads:4", ":", "--Ofast-compile:max",
                                   "--Ofast-compile:", "--optimize:3", ":", ":a=b.cu"));
}

TEST_F(NvccOptions, ThatLookLikeHostFlagsAreTheHostsOnlyIfNvccPassesThemOn) {
  const std::string forward = "-forward-unknown-to-host-compiler";
  EXPECT_EQ(reason_for_plain_nvcc({"-fnew=1"}), "option -fnew");
  EXPECT_EQ(reason_for_plain_nvcc({"-fnew=1", forward}), "");
  EXPECT_EQ(reason_for_plain_nvcc({"-fplugin=a", forward}), "option -fplugin");
  EXPECT_EQ(reason_for_plain_nvcc({"-fdevice-time-trace=a", forward}),
            "option -fdevice-time-trace");
}

}  // namespace
}  // namespace cubinet::test
