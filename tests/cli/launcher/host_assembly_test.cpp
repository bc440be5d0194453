// The host's code is compiled apart from the fatbin, and the object is nvcc's.

#include "cli/launcher/compiling.h"
#include "toolkit/host_text.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

constexpr char program_text[] = R"(__host__ __device__ int both(int x) { return x + 1; }
template <int N> __global__ void k(int* p) {
  *p = both(*p) * N;
}
int launch(int* p) { k<2><<<1, 1>>>(p); asm volatile("nop"); return both(3); }
)";

class HostAssembly : public Compiling {
 protected:
  uint64_t runs_for(const std::string& source) const {
    return runs_after_edit("host compile", source, flags);
  }

  const std::string program = program_text;
  Arguments flags{"-c", "-O2", "-arch=sm_80"};
};

class HostAssemblyOf : public HostAssembly, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Launcher, HostAssemblyOf, testing::Values("12.4", "13.5"));

TEST_P(HostAssemblyOf, IsMadeAgainOnlyIfTheHostsCodeChanges) {
  compiler = nvcc(GetParam());
  EXPECT_EQ(runs_for(program), 1);
  EXPECT_EQ(runs_for("// Moved.\n" + replace_all(program, "* N;", "* N;\n p[1] = p[2] / p[3];\n")),
            0);
  EXPECT_EQ(runs_for(replace_all(program, "x + 1", "x + 2")), 1);
  EXPECT_EQ(count("stage run: assembler"), 3);
}

TEST_F(HostAssembly, IsSharedWithHeadersElsewhereButNotWithOtherFlags) {
  for (const std::string place : {"a", "b"}) {
    folder = place;
    write(place + "-headers/program.h", program);
    flags = {"-c", "-O2", "-I" + path(place + "-headers").string(), "-DPLACE=" + place};
    EXPECT_EQ(runs_for("#include <program.h>\n"), place == "a" ? 1 : 0);
  }
  flags.emplace_back("-Xcompiler=-fPIC");
  EXPECT_EQ(runs_for("#include <program.h>\n"), 1);
}

TEST_F(HostAssembly, FollowsCodeThatAsksForItsLine) {
  const std::string source = program + "int line() { return __builtin_LINE(); }\n";
  EXPECT_EQ(runs_for(source), 1);
  EXPECT_EQ(runs_for('\n' + source), 1);
  EXPECT_EQ(runs_for('\n' + replace_all(source, "* N", "+ N")), 0);
}

TEST_F(HostAssembly, FollowsWhichStatementsShareALineWithoutOptimisation) {
  flags = {"-c"};
  for (const int lines : {99, 2}) {
    std::string source = program;
    int count = 0;
    for (const char* part : {"void f(int a) {", "while (1) {", "while (1) {", "break;", "}",
                             "break;", "}", "for (int i = 0; i < a; i++) {", "continue;", "}", "}"})
      source += fmt::format("#line {}\n{}\n", 10 + count++ % lines, part);
    EXPECT_EQ(runs_for(source), 1);
  }
}

TEST_F(HostAssembly, KeepsAWarningAboutAFlagThatIsNotInTheKey) {
  flags.emplace_back("-Xcompiler=-DA=1");
  runs_for(program);
  flags.emplace_back("-Xcompiler=-DA=2");
  EXPECT_EQ(runs_for(program), 1);
}

TEST_F(HostAssembly, GivesNvccsWarningsAndErrors) {
  flags.emplace_back("-Xcompiler=-Wall");
  const std::string source = program + "bool less(int a, unsigned b) { return a < b; }\n";
  EXPECT_EQ(runs_for(source), 1);
  EXPECT_EQ(runs_for('\n' + source), 1);
  flags.emplace_back("-Xcompiler=-Werror");
  EXPECT_EQ(expect_as_nvcc(flags + Arguments{"k.cu"}), Way::failed);
  EXPECT_EQ(count("not split: host compile: an error, for nvcc's messages"), 1);
}

TEST_F(HostAssembly, IsNotUsedWhereTheObjectCouldDiffer) {
  write("k.cu", program + "asm(\".no_such_directive\");\n");
  EXPECT_THAT(launch(flags + Arguments{"k.cu"}).err, testing::HasSubstr("no_such_directive"));
  EXPECT_EQ(count("not split: host compile: the assembler has remarks"), 1);

  flags = {"-c", "-ccbin=clang++"};
  runs_for(program);
  EXPECT_EQ(count("not split: host compile: it is not GCC"), 1);
  EXPECT_THAT(launch({"-c", "-g", "k.cu"}), ExitsWith(0));
  EXPECT_EQ(count("not split: host compile: option -g"), 1);
}

TEST_F(HostAssembly, FollowsAFlagThatChoosesCodeByFileName) {
  flags.emplace_back(
      "-Xcompiler=-finstrument-functions,-finstrument-functions-exclude-file-list=quiet");
  for (const std::string header : {"loud.h", "quiet.h"}) {
    write(header, "int next(int x) { return x + 1; }\n");
    runs_for(fmt::format("#include \"{}\"\n{}", header, program));
  }
  EXPECT_EQ(count("not split: host compile: option -finstrument-functions-exclude-file-list"), 2);
}

TEST(HostText, OnlyOneRunOfDataIsCutOut) {
  const std::string data = "\".quad 0x1,0x2\\n\"\n";
  const auto cut = toolkit::cut_out_fatbin("asm(\n" + data + data + ");\n");
  ASSERT_TRUE(cut);
  const toolkit::CutFatbin parts = cut.value_or(toolkit::CutFatbin());
  EXPECT_EQ(toolkit::put_back_fatbin("a\n.cubinet_fatbin\nb\n", parts),
            "a\n.quad 0x1,0x2\n.quad 0x1,0x2\nb\n");
  EXPECT_FALSE(toolkit::put_back_fatbin("a\nb\n", parts));
  EXPECT_FALSE(toolkit::put_back_fatbin("\n.cubinet_fatbin\n\n.cubinet_fatbin\n", parts));
  EXPECT_FALSE(toolkit::cut_out_fatbin(data + "between\n" + data));
  EXPECT_FALSE(toolkit::cut_out_fatbin("asm(\".incbin\");\n"));
}

TEST(HostText, PositionsAreLeftOutOnlyWhereTheyCannotMatter) {
  using toolkit::digest_without_positions;
  const auto plain = digest_without_positions("# 1 \"a\"\nint x;\n");
  EXPECT_EQ(digest_without_positions("# 9 \"b\" 2\n\nint x;\n"), plain);
  EXPECT_NE(digest_without_positions("# 1 \"a\" 3\nint x;\n"), plain);
  EXPECT_FALSE(digest_without_positions("auto s = R\"(\n\n# 1 \"a\"\n)\";\n"));
  EXPECT_FALSE(digest_without_positions("#pragma interface\n"));
  EXPECT_TRUE(digest_without_positions("auto s = \"ERROR\";\n"));
}

}  // namespace
}  // namespace cubinet::test
