// When `fast` mode spares cudafe++ and the host compiler after an edit.

#include "cli/launcher/fast_mode.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

constexpr const char* source_to_edit = R"(#include <cstdio>
struct Op {
  int n;
  __device__ int operator()(int x) const { return x + n; /*member*/ }
};
__host__ __device__ int both(int x) { return x; /*both*/ }
constexpr __device__ int width() { return 4 /*constant*/; }
template <int N> __global__ void templated(int* p) { *p = Op{N}(*p); /*template*/
}
__global__ void plain(int* p) {
  *p = both(*p); /*kernel*/
}
void launch(int* p) {
  printf("%p", p); /*host*/
  templated<3><<<1, 1>>>(p);
  plain<<<1, 1>>>(p);
}
)";

class HostCode : public FastMode {
 protected:
  static std::string edited(const std::string& place, const std::string& code) {
    return replace_all(source_to_edit, "/*" + place + "*/", code);
  }
  uint64_t reuses() const { return fast("host code reused"); }

  Arguments arguments = compile_for({80});
};

class HostCodeByToolkit : public HostCode, public testing::WithParamInterface<const char*> {};

TEST_P(HostCodeByToolkit, AnEditToDeviceCodeCompilesNoHostCode) {
  compiler = nvcc(GetParam());
  expect_nvccs_object(source_to_edit, arguments);
  expect_nvccs_object(edited("kernel", "\n\n*p += Op{2}(Op{3}(1));\n"), arguments);
  expect_nvccs_object(edited("template", "\n*p *= N;"), arguments);
  expect_nvccs_object(edited("member", ";"), arguments);
  EXPECT_EQ(reuses(), 3);
  EXPECT_EQ(runs_of("host compile"), 1);
}

INSTANTIATE_TEST_SUITE_P(Launcher, HostCodeByToolkit, testing::Values("12.4", "13.0", "13.5"));

TEST_F(HostCode, AnEditThatTheHostCanSeeRunsCudafe) {
  expect_nvccs_object(source_to_edit, arguments);
  for (const auto& [place, code] : {std::pair{"both", ";"}, {"constant", "+ 1"}, {"host", ";"}})
    expect_nvccs_object(edited(place, code), arguments);
  expect_nvccs_object(edited("kernel", "\n#pragma pack(1)\n"), arguments);
  EXPECT_EQ(reuses(), 0);
}

TEST_F(HostCode, AnErrorThatOnlyTheHostsPassSeesStillFails) {
  expect_nvccs_object(source_to_edit, arguments);
  for (const auto& [place, code] : {std::pair{"kernel", "undeclared;"},
                                    {"member", "undeclared;"},
                                    {"template", "undeclared;"}}) {
    write("k.cu", edited(place, fmt::format("\n#ifndef __CUDA_ARCH__\n{}\n#endif\n", code)));
    EXPECT_EQ(expect_as_nvcc(arguments), Way::failed);
  }
  EXPECT_EQ(reuses(), 0);
}

TEST_F(HostCode, TheHostCompilersWarningsAndLineNumbersMoveWithTheirLines) {
  arguments = arguments + Arguments{"-Xcompiler=-Wall"};
  const std::string source = edited("host", R"(printf("%d %s", __builtin_LINE(), 1L); )");
  arguments.emplace_back("-diag-suppress=181");
  expect_nvccs_object(source, arguments);
  expect_nvccs_object("\n" + replace_all(source, "/*kernel*/", "\n++*p;\n"), arguments);
  EXPECT_EQ(reuses(), 1);
}

TEST_F(HostCode, AnArgumentThatIsItsLinesNumberMovesWithIt) {
  const auto reuses_after_a_new_line = [&](const std::string& host_code) {
    const std::string source = edited("host", host_code);
    expect_nvccs_object(source, arguments);
    const uint64_t before = reuses();
    expect_nvccs_object(replace_all(source, "/*kernel*/", "\n++*p;"), arguments);
    return reuses() - before;
  };
  EXPECT_EQ(reuses_after_a_new_line(R"(printf("14 %d %d %d", __LINE__, 15, unsigned(__LINE__));)"),
            1);
  // The line is the fourteenth.
  EXPECT_EQ(reuses_after_a_new_line(R"(printf("%d %d", __LINE__, 14);)"), 0);
  EXPECT_EQ(reuses_after_a_new_line(R"(char a[(__LINE__)] = "a"; printf("%s %zu", a, sizeof a);)"),
            1);
}

TEST_F(HostCode, HostFunctionsThatTheSliceLeavesUndefinedAreNoObstacle) {
  for (const std::string factor : {"2", "3"})
    expect_nvccs_object(
        "#include <cuda_fp16.h>\n__global__ void k(__half* p) { *p = __half2float(*p) * " + factor +
            ".f; }\n",
        arguments);
  EXPECT_EQ(reuses(), 1);
}

TEST_F(HostCode, AnEditedArgumentRunsCudafe) {
  for (const std::string number : {"5", "6"})
    expect_nvccs_object(edited("host", "putchar(" + number + ");"), arguments);
  EXPECT_EQ(reuses(), 0);
}

TEST_F(HostCode, ARawStringKeepsItsBlankLines) {
  for (const std::string gap : {"\n", "\n\n"})
    expect_nvccs_object(edited("host", "puts(R\"(a" + gap + "b)\");"), arguments);
  EXPECT_EQ(reuses(), 0);
}

TEST_F(HostCode, VerifyModeChecksIt) {
  environment["CUBINET_MODE"] = "verify";
  expect_nvccs_object(source_to_edit, arguments);
  expect_nvccs_object(edited("template", "\n++*p;\n"), arguments);
  EXPECT_EQ(reuses(), 1);
}

}  // namespace
}  // namespace cubinet::test
