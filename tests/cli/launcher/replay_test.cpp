// `fast` mode after an edit to the source alone, when it does not read the headers again.

#include "cli/launcher/compiling.h"
#include "compile/cache/statistics.h"
#include "compile/headers/header_replay.h"

namespace cubinet::test {
namespace {

class HeaderReplay : public Compiling {
 protected:
  HeaderReplay() { environment["CUBINET_MODE"] = "fast"; }

  // Compiles `src/k.cu` as nvcc does, with a kernel that stores the value after that text.
  void compile(const std::string& text, const std::string& value) {
    write("src/k.cu", text + kernel_storing(value));
    expect_as_nvcc(arguments);
  }
  uint64_t replays() const {
    return count(std::string(compile::counter::fast_mode) + "headers replayed");
  }
  uint64_t doubts() const {
    return count(std::string(compile::counter::fast_mode) + "headers read again, being in doubt");
  }

  // One for each target, and the host's for the depfile.
  static constexpr uint64_t passes = 3;
  Arguments arguments{"-fatbin",
                      no_runtime,
                      "src/k.cu",
                      "-Iearly",
                      "-Ilate",
                      "-gencode=arch=compute_80,code=sm_80",
                      "-gencode=arch=compute_86,code=sm_86"};
};

TEST_F(HeaderReplay, FollowsMacrosThroughEachIncludeOfEachTarget) {
  arguments = {"-c", "src/k.cu", "-gencode=arch=compute_80,code=sm_80",
               "-gencode=arch=compute_90,code=sm_90"};
  write("src/a.h", "#pragma once\n#define STEP (SEED + __CUDA_ARCH__)\n");
  write("src/b.h", "#undef STEP\n#define STEP 5\n");
  const std::string text =
      "#define SEED 2\n#include \"a.h\"\n#include \"a.h\"\n#include <cassert>\n"
      "#ifdef __CUDA_ARCH__\n__device__ int first() { return STEP + __LINE__; }\n#endif\n"
      "#ifdef NEVER\n#include \\\n  \"missing.h\"\n#endif\n#include \"b.h\" /* two\nlines */\n"
      "#ifndef __CUDA_ARCH__\n__device__ int first();\n#endif\n";
  compile(text, "first()");
  compile("\xef\xbb\xbf// Moved\r\n\n" + text, "(assert(*p), first() * STEP + __LINE__)");
  EXPECT_EQ(replays(), passes);
}

TEST_F(HeaderReplay, SeesAnEditedHeaderAndANewOneThatShadowsIt) {
  const std::string text = "#include \"value.h\"\n";
  uint64_t value = 0;
  for (const char* header : {"late/value.h", "late/value.h", "early/value.h", "src/value.h"}) {
    write(header, "#define VALUE " + std::to_string(++value) + '\n');
    compile(text, "VALUE");
    compile(text, "VALUE + 10");
    EXPECT_EQ(replays(), value * passes);
  }
}

TEST_F(HeaderReplay, SeesAShadowOfAnIncludeThatWasSkipped) {
  write("late/value.h", "#pragma once\n#define VALUE 1\n");
  fs::create_symlink("value.h", path("late/alias.h"));
  const std::string text = "#include <value.h>\n#include <alias.h>\n";
  compile(text, "VALUE");
  write("early/alias.h", "#undef VALUE\n#define VALUE 2\n");
  compile(text, "VALUE + 10");
  EXPECT_EQ(replays(), 0);
}

TEST_F(HeaderReplay, SeesEachChangeAboveAnInclude) {
  write("src/a.h", "#ifdef WIDE\n#define VALUE 8\n#else\n#define VALUE 4\n#endif\n");
  compile("#include \"a.h\"\n", "VALUE");
  compile("#define WIDE\n#include \"a.h\"\n", "VALUE");
  const std::string by_line = "#if __LINE__ > 1\n#define WIDE\n#endif\n#include \"a.h\"\n";
  compile(by_line, "VALUE");
  compile('\n' + by_line, "VALUE");
  EXPECT_EQ(replays(), 0);
}

TEST_F(HeaderReplay, ReadsTheHeadersForWhatTheirRecordingCannotShow) {
  write("src/a.h", R"x(
enum { counted = __COUNTER__ };
#define KEPT 1
#pragma push_macro("KEPT")
#undef KEPT
#pragma pop_macro("KEPT")
#define PUSHED 2
#pragma push_macro("PUSHED")
#undef PUSHED
#define PUSHED 3
#define POP _Pragma("pop_macro(\"PUSHED\")")
#define GONE
#undef GONE
#define HAS_GONE defined(GONE)
#define JOIN(a, b) a##b
#define HAS(x) __has_include(x)
)x");
  const std::string text = "#include \"a.h\"\n";
  const auto choice = [&](const std::string& condition) {
    return text + condition + "\n#define VALUE 7\n#else\n#define VALUE 8\n#endif\n";
  };
  compile(text, "0");
  uint64_t edits = 0;
  for (const auto& [source, value] : std::vector<std::pair<std::string, std::string>>{
           {text, "__COUNTER__"},
           {text, "JOIN(KE, PT)"},
           {text, "sizeof(JOIN(__BASE_, FILE__))"},
           {text + "POP\n", "PUSHED"},
           {text + "#pragma pop_macro(\"PUSHED\")\n", "PUSHED + 10"},
           {choice("#ifdef KEPT"), "VALUE"},
           {choice("#if HAS_GONE"), "VALUE + 10"},
           {choice("#if HAS(\"a.h\")"), "VALUE + 20"}}) {
    SCOPED_TRACE(source + value);
    compile(source, value);
    EXPECT_EQ(doubts(), ++edits * passes);
  }
  compile(text, "PUSHED + 30");
  EXPECT_EQ(replays(), passes);
}

TEST_F(HeaderReplay, DoesNotTrustAMacroThatAHeaderMayHaveRestored) {
  write("src/push.h", "#pragma push_macro(\"N\")\n");
  write("src/pop.h", "#pragma pop_macro(\"N\")\n");
  const std::string text =
      "#define N 4\n#include \"push.h\"\n#undef N\n#include \"pop.h\"\n"
      "#ifndef N\n#define N 8\n#endif\n";
  compile(text, "N");
  compile(text, "N + 10");
  EXPECT_EQ(doubts(), passes);
}

TEST_F(HeaderReplay, IsNotForASourceThatHidesATestOrAnInclude) {
  write("src/a.h", "#pragma once\n#define CFG_A\n#undef CFG_A\n");
  const std::string text = "#include \"a.h\"\n";
  compile(text, "0");
  compile(text +
              "#define ON(x) defined(CFG_##x)\n#if ON(A)\n#define VALUE 1\n#else\n#define VALUE "
              "2\n#endif\n",
          "VALUE");
  compile(text + "\f#include \"a.h\"\n", "3");
  EXPECT_EQ(replays() + doubts(), 0);
}

TEST_F(HeaderReplay, DoesNotFreezeTheClockInAHeader) {
  write("src/a.h", "constexpr int day = STAMP[5];\n");
  const std::string text = "#define STAMP __DATE__\n#include \"a.h\"\n";
  compile(text, "day");
  compile(text, "day + 10");
  EXPECT_EQ(replays(), 0);
}

TEST(MacroDump, IsRefusedIfTwoHeadersReturnToOneLine) {
  const auto source = compile::read_source_text("#include \"a.h\"\n#include \"b.h\"\n");
  const auto is_read = [&](const std::string& last_line) {
    return source && compile::read_macro_dump(
                         "# 1 \"k.cu\"\n# 1 \"<command-line>\"\n# 1 \"k.cu\"\n# 1 \"a.h\" 1\na\n# "
                         "2 \"k.cu\" 2\n"
                         "# 1 \"b.h\" 1\nb\n# " +
                             last_line + " \"k.cu\" 2\n",
                         *source, {});
  };
  EXPECT_TRUE(is_read("3"));
  EXPECT_FALSE(is_read("2"));  // as GCC 9 writes it
}

TEST_F(HeaderReplay, AMacroThatAHeaderMerelyUndefinesIsNotInDoubt) {
  write("src/a.h",
        "#define isnan(x) 1\n#undef isnan\nenum { isnan };\n#pragma pop_macro(\"min\")\n");
  compile("#include \"a.h\"\n", "isnan");
  compile("#include \"a.h\"\n", "isnan + 1");
  EXPECT_EQ(replays(), passes);
}

TEST_F(HeaderReplay, LeavesDirectivesInCommentsAndRawStringsAlone) {
  write("src/a.h", "constexpr char held[] = R\"x(\n#define VALUE 2\n# 1 \"b.h\" 1\n)x\";\n");
  const std::string text =
      "#define VALUE 1\n/*\n#include \"a.h\"\n*/\n// \\\n#include \"a.h\"\n#include \"a.h\"\n"
      "constexpr char own[] = R\"(\n#include \"a.h\"\n)\";\n";
  write("b.h", "");
  compile(text, "VALUE + sizeof held + sizeof own");
  compile(text, "VALUE * sizeof held * sizeof own");
  EXPECT_EQ(replays(), passes);
}

TEST_F(HeaderReplay, MessagesAreNvccsAfterAnEdit) {
  write("src/a.h", "#define VALUE 1\n");
  const std::string text = "#include \"a.h\"\n";
  compile(text, "VALUE");
  compile(text + "#if __CUDA_ARCH__ == 800\n#define VALUE 2\n#endif\n", "VALUE");
  EXPECT_EQ(doubts(), 1);
  compile("\n\n" + text +
              "#if __CUDA_ARCH__ == 800\n#define ADD missing\n#else\n#define ADD 1\n#endif\n",
          "VALUE + ADD");
  EXPECT_EQ(replays(), 2 * passes - 1);
  EXPECT_EQ(count(compile::counter::failed), 1);
}

TEST_F(HeaderReplay, ForgetsHeadersThatWereReadForAnotherTextOfTheSource) {
  write("src/a.h", "#ifdef WIDE\n#define VALUE 8\n#else\n#define VALUE 4\n#endif\n");
  write("src/k.cu", "\n#include \"a.h\"\n" + kernel_storing("VALUE"));
  write("next.cu", "#define WIDE\n#include \"a.h\"\n" + kernel_storing("VALUE"));
  arguments =
      arguments + Arguments{"-ccbin", write_host_compiler("mv next.cu src/k.cu 2>/dev/null")};
  ASSERT_THAT(launch(arguments + Arguments{"-MD"}), ExitsWith(0));
  compile("\n#include \"a.h\"\n", "VALUE + 10");
  EXPECT_EQ(replays(), 0);
}

TEST_F(HeaderReplay, IsNotForAHostCompilerBehindAWrapper) {
  write("src/a.h", "constexpr int value = VALUE;\n");
  const fs::path wrapper = write_script("host/g++", R"sh(exec g++ -DVALUE=$(cat value) "$@")sh");
  arguments = arguments + Arguments{"-ccbin", wrapper};
  for (const char* value : {"4", "8"}) {
    write("value", value);
    compile("#include \"a.h\"\n", "value");
  }
  EXPECT_EQ(replays(), 0);
}

TEST_F(HeaderReplay, VerifyModeChecksAReplayOnTheFirstCompile) {
  environment["CUBINET_MODE"] = "verify";
  write("src/a.h", "#define VALUE 1\n");
  compile("#include \"a.h\"\n", "VALUE");
  EXPECT_EQ(replays(), passes);
}

}  // namespace
}  // namespace cubinet::test
