// `fast` mode's first compile, which reads most headers for only one target.

#include "cli/launcher/fast_mode.h"

namespace cubinet::test {
namespace {

class DerivedTargets : public FastMode {
 protected:
  // With a kernel that stores `value`, which `a.h` defines.
  void compile(const std::map<std::string, std::string>& headers, const std::string& more = "") {
    SCOPED_TRACE(headers.at("a.h"));
    for (const auto& [name, text] : headers)
      if (try_read_file(path(name)) != text) write(name, text);
    write("k.cu", "#include \"a.h\"\n" + kernel_storing("value") + more);
    expect_as_nvcc(arguments);
  }
  uint64_t derived() const { return fast("preprocessed from another target"); }
  uint64_t refused(const std::string& reason) const {
    return fast("preprocessed in full: " + reason);
  }

  Arguments arguments{"-fatbin",
                      no_runtime,
                      "k.cu",
                      "-I.",
                      "-gencode=arch=compute_75,code=compute_75",
                      "-gencode=arch=compute_90a,code=sm_90a",
                      "-gencode=arch=compute_120,code=compute_120"};
};

TEST_F(DerivedTargets, FollowEveryWayInWhichATargetReachesAHeader) {
  const std::string by_target =
      "#if __CUDA_ARCH__ < 800\n#define TILE_SIZE 1\n#elif __CUDA_ARCH__ == 900\n"
      "#define TILE_SIZE 2\n#define HOPPER\n#else\n#define TILE_SIZE 3\n#endif\n";
  const std::string uses_c = "#include \"b.h\"\n#include \"c.h\"\n";
  uint64_t cases = 0;
  for (const auto& [macros, code] : std::map<std::string, std::string>{
           {by_target, "constexpr int value = TILE_SIZE;"},
           {by_target + "#define TWICE (2 * TILE_SIZE)\n", "constexpr int value = TWICE;"},
           {by_target + "\n", "#ifdef HOPPER\nenum { value };\n#else\nenum { a, value };\n#endif"},
           {by_target + "#define CAT(a, b) a##b\n", "constexpr int value = CAT(TILE_, SIZE);"},
           {by_target + "#define OF(x) TILE##_##x\n", "constexpr int value = OF(SIZE);"},
           {"#if __CUDA_ARCH__ == 750\nenum { first = __COUNTER__ };\n#endif\n",
            "constexpr int value = __COUNTER__;"},
           {"#define V 1\n#pragma push_macro(\"V\")\n#undef V\n#define V 2\n"
            "#if __CUDA_ARCH__ == 750\n#pragma pop_macro(\"V\")\n#endif\n",
            "constexpr int value = V;"},
           {"#define V __CUDA_ARCH__\n",
            "#if V >= 900\nenum { a, value };\n#else\nenum { value };\n#endif"},
           {"",
            "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\nenum { a, value };\n#else\nenum { value "
            "};\n#endif"}}) {
    compile({{"a.h", uses_c}, {"b.h", macros}, {"c.h", code + '\n'}});
    EXPECT_EQ(derived(), 2 * ++cases);
  }
}

TEST_F(DerivedTargets, KeepLineNumbersAfterAnIncludeThatTheyLeaveOut) {
  compile(
      {{"a.h",
        "#pragma once\n#pragma GCC system_header\n#if __CUDA_ARCH__ >= 900\n#include \"new.h\"\n"
        "#endif\n#include \"uses.h\"\nconstexpr int value = __LINE__ * 10 + extra;"},
       {"new.h", "\n\n#if __CUDA_ARCH__ == 900\n#define EXTRA 2\n#else\n#define EXTRA 1\n#endif"},
       {"uses.h", "#ifndef EXTRA\n#define EXTRA 0\n#endif\nconstexpr int extra = EXTRA;\n"}});
  EXPECT_EQ(derived(), 2);
}

TEST_F(DerivedTargets, SeeAnEditToABranchThatTheNewestTargetSkips) {
  for (const std::string value : {"1", "2"}) {
    const std::map<std::string, std::string> headers{
        {"a.h", "#if __CUDA_ARCH__ == 750\nenum { value = " + value +
                    " };\n#else\nenum { value };\n#endif\n"}};
    compile(headers);
    compile(headers, "int edit;");
  }
  EXPECT_EQ(derived(), 4);
  EXPECT_EQ(fast("headers replayed"), 8);
}

TEST_F(DerivedTargets, ATargetThatIncludesOtherHeadersIsPreprocessedInFull) {
  compile({{"a.h", "#if __CUDA_ARCH__ == 750\n#include \"b.h\"\n#else\nenum { value };\n#endif\n"},
           {"b.h", "#pragma once\nenum { a, value };\n"}});
  compile({{"a.h", "#if __CUDA_ARCH__ >= 900\n#include \"b.h\"\n#endif\n#include \"b.h\"\n"}});
  EXPECT_EQ(refused("the target includes other headers"), 2);
  EXPECT_EQ(derived(), 2);
}

TEST_F(DerivedTargets, ATargetsErrorIsNvccs) {
  compile({{"a.h", "enum { value };\n#if __CUDA_ARCH__ == 750\n#error too old\n#endif\n"}});
  EXPECT_EQ(count(compile::counter::failed), 1);
  EXPECT_EQ(refused("for nvcc's messages"), 1);
}

TEST_F(DerivedTargets, AreNotMadeWhereTheSkeletonCouldMislead) {
  write("sub/old.h", "");
  const std::string for_75 = "#if __CUDA_ARCH__ == 750";
  const std::string choice = "\nenum { a, value };\n#else\nenum { value };\n#endif\n";
  compile({{"a.h", "#include \"sub/b.h\"\n"},
           {"sub/b.h", for_75 + " && __has_include(\"old.h\")" + choice}});
  EXPECT_EQ(refused("a header that varies depends on where it lies"), 2);
  compile(
      {{"a.h",
        for_75 + "\n#define NAME \"b.h\"\n#else\n#define NAME \"c.h\"\n#endif\n#include NAME\n"},
       {"b.h", "enum { value };"},
       {"c.h", "enum { a, value };"}});
  EXPECT_EQ(refused("the name of a header varies"), 2);
  compile({{"a.h", "#if __CUDA_\\\nARCH__ == 750" + choice}});
  EXPECT_EQ(refused("a line break within a word"), 2);
  compile({{"a.h", "%:if __CUDA_ARCH__ == 750" + choice}});
  EXPECT_EQ(refused("a digraph"), 2);
  compile({{"a.h", "_Pragma(\"push_macro(\\\"V\\\")\")\n#define V\n" + for_75 +
                       "\n_Pragma(\"pop_macro(\\\"V\\\")\")\n#endif\n#include \"b.h\"\n"},
           {"b.h", "#ifdef V" + choice}});
  EXPECT_EQ(refused("a macro is restored for only some targets"), 2);
  EXPECT_EQ(derived(), 0);
}

// The skeleton is one file, so its level of inclusion is always zero.
TEST_F(DerivedTargets, AreNotMadeIfTheNewestTargetsTextIsNotReproduced) {
  compile(
      {{"a.h",
        "#define CAT(a, b) a##b\nenum { value = CAT(__INCLUDE_, LEVEL__) + __CUDA_ARCH__ };\n"}});
  EXPECT_EQ(refused("the first target's text is not reproduced"), 2);
}

}  // namespace
}  // namespace cubinet::test
