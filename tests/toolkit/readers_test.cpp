// The small readers in front of the pipeline.

#include "compile/relocation.h"
#include "harness/workspace.h"
#include "toolkit/depfile.h"
#include "toolkit/dryrun.h"
#include "toolkit/host_flags.h"
#include "toolkit/preprocessed.h"
#include "toolkit/shell_words.h"
#include "toolkit/wrapper.h"
#include "util/line_marker.h"

namespace cubinet::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class ShellWords : public Workspace {};

TEST_F(ShellWords, AreTheShells) {
  for (const std::string line :
       {R"(a  "b c"d 'e "f' g\ h)", R"("" '' x)", R"("a\"b\\c\d\$e" a#b~)", "\t-DX='$y;*'"}) {
    std::string ours;
    for (const std::string& word : toolkit::split_shell_words(line, false))
      ours += '[' + word + ']';
    EXPECT_EQ(ours, must_run({"sh", "-c", "printf '[%s]' " + line}));
  }
}

TEST_F(ShellWords, ThatAShellWouldActOnAreRefusedUnlessLiteral) {
  for (const char* line : {"$a", "\"`a`\"", "a;b", "a|b", "a>b", "*.cu", "~/a", "#a", "{a,b}"}) {
    EXPECT_THROW(toolkit::split_shell_words(line, false), toolkit::NotUnderstood) << line;
    EXPECT_EQ(toolkit::split_shell_words(line, true).size(), 1) << line;
  }
  for (const char* line : {"\"a", "'a", "a\\"})
    EXPECT_THROW(toolkit::split_shell_words(line, true), toolkit::NotUnderstood) << line;
}

class WrapperScript : public Workspace {
 protected:
  std::optional<toolkit::Unwrapped> unwrapped(const std::string& text) const {
    fs::permissions(write("wrapper", text), fs::perms::owner_all);
    return toolkit::unwrap({path("wrapper"), {"a b", "c"}, {{"SET", "x y"}}});
  }
};

TEST_F(WrapperScript, IsReadAsTheShellRunsIt) {
  for (const std::string body :
       {"exec printf '[%s]' \"$@\"",
        "# a\\\n\nset -eu\nprintf '[%s]' a'$b'\"$SET\" \\\n \"${@}\" z # c\n",
        "F='[%s]'\nSET=\"$F$SET\"\nexec printf \"$F\" \"$SET\" \"$(dirname \"$0\")\"\nfalse"}) {
    const toolkit::Unwrapped call = unwrapped("#!/usr/bin/env sh\n" + body).value();
    Arguments command = call.arguments;
    command.insert(command.begin(), call.program);
    EXPECT_EQ(must_run(command), must_run({path("wrapper"), "a b", "c"}, {{"SET", "x y"}}));
  }
}

TEST_F(WrapperScript, ExportsWhatTheShellWould) {
  const auto call =
      unwrapped("#!/bin/sh\nLOCAL=1\nSET=2\nLATE=3\nexport LATE\nexport NEW=$NEW:4\ntrue");
  EXPECT_EQ(call.value().environment, (Environment{{"SET", "2"}, {"LATE", "3"}, {"NEW", ":4"}}));
}

TEST_F(WrapperScript, GivesItsCommandTheVariablesThatEachShellWould) {
  for (const std::string shell : {"#!/bin/sh\n", "#!/bin/bash\n"})
    for (const std::string body :
         {"A=1 B='2 3' printenv A B", "A=0\nA=1 exec printenv A", "export A=1 B=2\nprintenv A B",
          R"(exec env A=1=2 "B=$SET" printenv A B)", "A=1 SET=2 /usr/bin/env SET=3 printenv A SET",
          "set -u\nE=\nA=${E:-1} B=\"${NEW:-/2}${SET:-3}\" printenv A B"}) {
      const toolkit::Unwrapped call = unwrapped(shell + body).value();
      EXPECT_EQ(call.program.filename(), "printenv");
      Arguments command = call.arguments;
      command.insert(command.begin(), call.program);
      EXPECT_EQ(must_run(command, call.environment), must_run({path("wrapper")}, {{"SET", "x y"}}))
          << shell << body;
    }
}

TEST_F(WrapperScript, IsNotReadBeyondTheSubset) {
  for (const std::string body : {"",
                                 "true \"$@\"\ntrue",
                                 "true \"$@\"; true",
                                 "true \"$@\" >log",
                                 "true \"$@\" | cat",
                                 "true $@",
                                 "true \"$*\"",
                                 "true \"$1\"",
                                 "true x\"$@\"",
                                 "true \"$@\"x",
                                 "true $SET",
                                 "true *",
                                 "true ~",
                                 "true \"$RANDOM\"",
                                 "true \"$PWD\"",
                                 "true `a`",
                                 "true \"$(a)\"",
                                 "true \"${SET:+a}\"",
                                 "true \"${NEW:-$SET}\"",
                                 "true \"${HOSTNAME:-a}\"",
                                 "true 'a",
                                 "true \"a",
                                 "A=1 true \"x$A\"",
                                 "export A=1 B=$A\ntrue",
                                 "export NEW\ntrue",
                                 "env -i true",
                                 "env A=1",
                                 "IFS=/\ntrue",
                                 "set -u\nA=$A\ntrue",
                                 "set -x\ntrue",
                                 "set pipefail\ntrue",
                                 "cd /\ntrue",
                                 "exec -a x true",
                                 "exec ./wrapper",
                                 R"-(exec "$(dirname "$0")/wrapper")-"})
    EXPECT_FALSE(unwrapped("#!/bin/sh\n" + body)) << body;
  for (const char* text : {"#!/usr/bin/python3\ntrue", "#!/bin/bash -l\ntrue", "true"})
    EXPECT_FALSE(unwrapped(text)) << text;
}

TEST_F(WrapperScript, OrProgramIsNotTakenForNvidiasOwn) {
  for (const char* version : {"12.0", "13.5"})
    for (const char* name : {"nvcc", "ptxas", "fatbinary"})
      EXPECT_TRUE(toolkit::is_nvidias_own(nvcc(version).replace_filename(name))) << version << name;
  const std::string banner = "Cuda compilation tools, release ";
  EXPECT_FALSE(toolkit::is_nvidias_own(write("script", "#!/bin/sh\necho " + banner + "13.0")));
  EXPECT_FALSE(toolkit::is_nvidias_own(write("program", "\177ELF" + banner + "%d.%d")));
}

class CommandLine : public Workspace {
 protected:
  toolkit::NvccCommand parse(const Arguments& arguments) const {
    return toolkit::read_nvcc_command(arguments, path(""));
  }
};

TEST_F(CommandLine, NamesOutputsAsNvccDoes) {
  EXPECT_EQ(parse({"-dc", "src/a.b.cu"}).output, "a.b.o");
  EXPECT_EQ(parse({"a.cu", "--ptx"}).output, "a.ptx");
  const toolkit::DepfileRequest depfile =
      parse({"-c", "a.cu", "-o=x/y.o", "-MMD", "-MP"}).depfile.value();
  EXPECT_EQ(depfile.path, "x/y.d");
  EXPECT_EQ(depfile.target, "x/y.o");
  EXPECT_FALSE(depfile.system_headers);
  EXPECT_TRUE(depfile.phony_targets);
}

TEST_F(CommandLine, LeavesOutputsAndThreadsOutOfItsSettings) {
  const auto settings = parse({"-c", "a.cu", "-I", "-o", "-MD"}).flags;
  EXPECT_EQ(parse({"-c", "-t4", "a.cu", "-I", "-o", "-o", "b.o", "-MD", "-MF", "c"}).flags,
            settings);
  EXPECT_NE(parse({"-c", "a.cu", "-I", "-p", "-MD"}).flags, settings);
}

TEST_F(CommandLine, GivesAReasonForWhatItCannotCache) {
  write("loop", "-optf loop");
  const std::pair<Arguments, const char*> cases[] = {
      {{"a.cu"}, "not a compile-only"},
      {{"-c"}, "no input"},
      {{"-c", "a.cu", "b.cu"}, "several input"},
      {{"-c", "a.cu", "-o"}, "without its value"},
      {{"-c", "a.cu", "-o", "-"}, "stream"},
      {{"-c", "a.cu", "-o", "a", "-o", "b"}, "twice"},
      {{"-c", "a.cu", "-arch=native"}, "native"},
      {{"-c", "a.cu", "--keep"}, "option --keep"},
      {{"-c", "a.cu", "-optf=missing"}, "unreadable"},
      {{"-c", "a.cu", "-optf=loop"}, "too deeply"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { parse(each.first); },
                ThrowsMessage<toolkit::NotUnderstood>(HasSubstr(each.second)));
}

TEST(HostFlags, ThatReadOrWriteOtherFilesAreNotHarmless) {
  for (const char* flag :
       {"-O2", "-fPIC", "-Wall", "-g", "-ffile-prefix-map=/profile=.", "-Wp,-DA", "-Wp,-UA,-DA=2",
        "-flifetime-dse=1", "-fno-profile-use", "-fno-modules", "-grecord-gcc-switches",
        "-mrecord-mcount", "-fsanitize-coverage=trace-pc", "-fdiagnostics-format=json",
        "-frandom-seed=a/b.o", "-ffile-reproducible",
        "-finstrument-functions-exclude-file-list=a/b"})
    EXPECT_TRUE(toolkit::is_harmless_host_flag(flag)) << flag;
  for (const char* flag : {"-fprofile-use",
                           "--coverage",
                           "-gsplit-dwarf",
                           "-specs=x",
                           "@file",
                           "-P",
                           "-fplugin=x",
                           "-Wp,-DA,-MD,x",
                           "-Wa,-adhln=x",
                           "-fxray-always-instrument=x",
                           "-fsanitize-ignorelist=x",
                           "-ftime-trace",
                           "-fmem-report",
                           "-fdump-tree-all",
                           "-ftest-coverage",
                           "-fauto-profile",
                           "-fmodules-ts",
                           "-fdiagnostics-format=sarif-file",
                           "-fdiagnostics-add-output=sarif",
                           "-funheard-of=a/b",
                           "-funheard-of-file=a",
                           "-Wp,-D,A"})
    EXPECT_FALSE(toolkit::is_harmless_host_flag(flag)) << flag;
}

TEST_F(CommandLine, OfAStageNamesAFileByItsOptionOrElseByItsValue) {
  for (const char* name : {"1", "x", "sm_80"}) write(name, "");
  const auto names_a_file = [&](const char* line) {
    const toolkit::Stage stage{toolkit::Tool::ptxas, "", toolkit::split_shell_words(line, false)};
    return std::ranges::any_of(stage.parse(), [&](const toolkit::StageArgument& argument) {
      return toolkit::names_other_file(argument, path(""));
    });
  };
  for (const char* line : {"t -ftz=1 -O 1", "t -arch sm_80", "t --new=y", "t --ident=a/b",
                           "t -o /cubinet-scratch/a", "t --cmdline '-optf x'"})
    EXPECT_FALSE(names_a_file(line)) << line;
  for (const char* line : {"t -optf 1", "t --options-file=y", "t --xref y", "t -o y", "t --new=x",
                           "t --new a/b", "t x", "t @y", "t --image3=kind=elf,file=y", "t -I/a"})
    EXPECT_TRUE(names_a_file(line)) << line;
}

TEST(StageOptions, AreFoundInEachSpellingButNeverInAnothersValue) {
  using enum toolkit::StageOption;
  toolkit::Stage cicc{toolkit::Tool::cicc,
                      "",
                      {"cicc", "--orig_src_file_name", "-g", "-arch=sm_80", "-x", "--device-c",
                       "/cubinet-scratch/a.ii", "-o", "/cubinet-scratch/a.ptx"}};
  EXPECT_FALSE(cicc.has(device_debug));
  EXPECT_TRUE(cicc.has(relocatable));
  EXPECT_EQ(cicc.file_of(output), "a.ptx");
  cicc.set_value(target, "sm_90");
  EXPECT_THAT(cicc.options_without_files(), ElementsAre("-arch=sm_90", "-x", "--device-c", "-o"));

  toolkit::Stage gcc{.arguments = {"gcc", "-include", "a.h", "-I", "-include", "-DA=1", "-include",
                                   "b.h", "a.cu", "-o", "a.ii"}};
  EXPECT_EQ(gcc.value_of(define), "A=1");
  EXPECT_TRUE(gcc.remove(forced_include));
  EXPECT_FALSE(gcc.remove(forced_include));
  EXPECT_THAT(gcc.arguments, ElementsAre("gcc", "-I", "-include", "-DA=1", "a.cu", "-o", "a.ii"));
  EXPECT_EQ(*gcc.source_argument(), "a.cu");
}

class PlanReader : public Workspace {
 protected:
  const toolkit::NvccCall job{
      nvcc(), {"-c", "a.cu", "-arch=sm_80"}, write("a.cu", "").parent_path()};
  const toolkit::NvccCommand command = toolkit::read_nvcc_command(job.arguments, job.directory);
  const std::string dryrun = toolkit::run_dryrun(job, command);
};

TEST_F(PlanReader, ConnectsEachStageToEarlierOnes) {
  const toolkit::StagePlan plan = toolkit::read_stage_plan(dryrun, job, command);
  std::vector<std::string> made;
  for (const toolkit::Stage& stage : plan.stages) {
    EXPECT_THAT(stage.inputs, testing::IsSubsetOf(made));
    made.insert(made.end(), stage.outputs.begin(), stage.outputs.end());
  }
  EXPECT_THAT(plan.stages,
              Contains(testing::AllOf(Field(&toolkit::Stage::tool, toolkit::Tool::ptxas),
                                      Field(&toolkit::Stage::target, "sm_80"))));
  EXPECT_THAT(plan.stages.back().inputs,
              testing::UnorderedElementsAre("a.cudafe1.cpp", "a.cudafe1.stub.c", "a.fatbin.c"));
  EXPECT_THAT(plan.stages.back().outputs, ElementsAre(plan.product));
}

TEST_F(PlanReader, RefusesWhatItHasNotSeenBefore) {
  for (const std::string& text :
       {std::string(), dryrun + "#$ tiler a\n", dryrun + "#$ LATE=1\n",
        dryrun + "#$ -- Filter Dependencies -- > a.d\n", dryrun.substr(0, dryrun.rfind("#$ ")),
        replace_all(dryrun, "ptxas -arch", "ptxas /etc/tuning -arch"),
        replace_all(dryrun, "/cubinet-scratch/a.ptx", "/cubinet-scratch/x/a.ptx")})
    EXPECT_THROW(toolkit::read_stage_plan(text, job, command), toolkit::NotUnderstood) << text;
}

TEST(LineMarkers, AreReadWithTheirEscapesAndFlags) {
  const LineMarker marker = read_line_marker(R"(# 13 "a\\b \"3\303\251.h" 1 3 4)").value();
  EXPECT_EQ(marker.line, 13);
  EXPECT_EQ(marker.file(), "a\\b \"3é.h");
  EXPECT_TRUE(marker.enters_file && marker.is_system);
  EXPECT_FALSE(read_line_marker(R"(# 3 "3.h" 2)").value().is_system);
  for (const char* line : {"#pragma once", "# x \"a\"", "# 1", "# 1 \"", ""})
    EXPECT_FALSE(read_line_marker(line)) << line;
}

TEST(LineMarkers, TellWhatWasOpenedAndWhetherTheCheckoutReachesTheCode) {
  const std::string text =
      "# 1 \"/top/a.cu\"\n# 1 \"<built-in>\"\n# 1 \"/top/b.h\" 1\n# 1 \"made.y\"\nint x;\n";
  const toolkit::PreprocessedFacts facts = toolkit::examine_preprocessed(text, "/top");
  EXPECT_THAT(facts.opened, ElementsAre("/top/b.h"));
  EXPECT_EQ(facts.includes.size(), 3);
  EXPECT_FALSE(facts.mentions_base);
  EXPECT_TRUE(toolkit::examine_preprocessed(text + "f(\"/top/a.cu\");", "/top").mentions_base);
  EXPECT_TRUE(toolkit::examine_preprocessed(text + "f(__builtin_FILE());", "/top").mentions_base);
}

TEST(PreprocessedText, ShowsAssemblyThatReadsAFile) {
  for (const char* code : {R"(asm(".INCBIN \"a\"");)", "asm(\".inc\"\n\"bin a\");",
                           R"(asm(".include\t" "\"a\"");)", "asm(R\"(\n# 1 \"a\"\n.INCBIN a)\");",
                           R"(f('"'); asm(".inc" "bin a");)", "asm(R\"(\n.include \"a\"\n)\");"})
    EXPECT_TRUE(toolkit::examine_preprocessed(code, "").embeds_files) << code;
  EXPECT_FALSE(
      toolkit::examine_preprocessed(R"(a.include("b"); puts("a.include b");)", "").embeds_files);
}

TEST(Depfiles, ReadBackTheNamesThatWereWritten) {
  const std::vector<std::string> names{"/a b/c.h", "$x#y.h", "é.h"};
  EXPECT_EQ(toolkit::read_depfile(toolkit::make_depfile("out put", names)), names);
  EXPECT_THAT(toolkit::read_depfile("a.o : a.cu \\\n    b\\ c.h\n\nb\\ c.h:\n"),
              ElementsAre("a.cu", "b c.h"));
  EXPECT_THAT(toolkit::read_depfile(""), ElementsAre());
}

TEST(Relocation, TakesTheRootAndTheTimesOutOfPtx) {
  const std::string ptx = "\n\t.file\t1 \"/top/x/../a.cu\"\n\t.file\t2 \"/topmost/b.h\"\n";
  EXPECT_THAT(compile::files_dated_by_ptxas(ptx), ElementsAre("/top/x/../a.cu", "/topmost/b.h"));
  const std::string relocated = compile::relocate_ptx(ptx, {.root = "/top"});
  EXPECT_THAT(relocated, testing::AllOf(HasSubstr("\"a.cu\""), HasSubstr("/topmost/b.h"),
                                        Not(HasSubstr("/top/"))));
  EXPECT_THAT(compile::files_dated_by_ptxas(relocated), ElementsAre());
}

}  // namespace
}  // namespace cubinet::test
