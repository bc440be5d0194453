// The outline of PTX, and which kernels an edit reaches.
#include "compile/kernels/ptx_pieces.h"

#include "compile/real_ptxas.h"
#include "formats/bytes.h"
#include "formats/ptx_outline.h"

namespace cubinet::test {
namespace {

TEST(PtxOutline, NamesEachItemAndLosesNothing) {
  using enum formats::PtxItem::Kind;
  const std::vector<formats::PtxItem> items{
      {header, "", "// cicc\n.version 9.0\n.target sm_80, debug\n.address_size 64\n"},
      {declaration, "f", "\n.extern .func (.param .b32 r) f\n(.param .b64 a)\n;\n"},
      {comment, "s", "// s has been demoted\n"},
      {variable, "$str", ".global .attribute(.managed) .align 1 .b8 $str[2] = {1, 2};\n"},
      {function, "g", ".func g() { { /* } */ } .pragma \"}\"; // }\n}\n"},
      {kernel, "k", "\t// .globl\tk\n.visible .entry k() .pragma \"nounroll\"; { ret; }"},
      {other, "", " .alias h, g;\n"},
      {file, "1", "\t.file\t1 \"a;b.cu\", 1, 1\n"},
      {section, ".debug_str", "\t.section\t.debug_str\n\t{\n.b8 0\n\t}\n"},
      {comment, "", "\n// the end"}};
  std::string ptx;
  for (const formats::PtxItem& item : items) ptx += item.text;
  EXPECT_EQ(formats::read_ptx_outline(ptx), items);
}

TEST(PtxOutline, RefusesWhatCiccDoesNotWrite) {
  for (const char* odd : {".entry k() {", ".global .b8 x", ".global .b8;", "#define A\n", "}",
                          R"(.entry k() { .pragma "\""; })", ".file 1 2", ".global .b8 %x;"})
    EXPECT_THROW(formats::read_ptx_outline(ptx_header + std::string(odd)), formats::FormatError)
        << odd;
  EXPECT_THROW(formats::read_ptx_outline(""), formats::FormatError);
}

TEST(PtxOutline, ListsIdentifiersOutsideCommentsAndStrings) {
  EXPECT_THAT(
      formats::identifiers_in("ld.f32 %f1, [v.x+4]; // no\n.pragma \"no\"; bra $L; bra $L;"),
      testing::ElementsAre("ld", "v", "bra", "$L"));
}

// The kernels in the pieces if `from` becomes `to`, or the reason to refuse.
std::string reached_by(const std::string& items, std::string_view from, std::string_view to) {
  const std::string ptx = ptx_header + items;
  try {
    const auto kernels = compile::cut_pieces(ptx, replace_all(ptx, from, to)).scope.kernels;
    return join({kernels.begin(), kernels.end()}, " ");
  } catch (const compile::MustAssembleWhole& reason) {
    return reason.what();
  }
}

TEST(PtxPieces, RenumberingAndCommentsReachNoKernel) {
  const std::string ptx =
      ptx_kernel("a", "$L__BB1_1: bra $L__BB1_1; $L__BB2_1: mov.u64 %rd2, __local_depot1; // 7");
  EXPECT_EQ(reached_by(ptx, "BB1_", "BB10_"), "");
  EXPECT_EQ(reached_by(ptx, "depot1; // 7", "depot2; // 8"), "");
  EXPECT_EQ(reached_by(ptx, "bra $L__BB1_1", "bra $L__BB1_2"), "a");
  EXPECT_EQ(reached_by(ptx, "bra $L__BB1_1", "bra $L__BB2_1"), "a");
}

TEST(PtxPieces, AKernelMayBeNamedLikeAnOpcode) {
  EXPECT_EQ(reached_by(ptx_kernel("mov") + ptx_kernel("b", "one;"), "one", "two"), "b");
}

TEST(PtxPieces, KernelsThatShareAFunctionOrASharedVariableGoTogether) {
  const std::string ptx = ".shared .b8 s;\n.extern .shared .b8 dynamic[];\n.func f() { ret; }\n" +
                          ptx_kernel("a", "call f; one;") + ptx_kernel("b", "call f; st [s];") +
                          ptx_kernel("c", "st [s]; st [dynamic];") +
                          ptx_kernel("d", "st [dynamic];");
  EXPECT_EQ(reached_by(ptx, "one", "two"), "a b c");
  EXPECT_EQ(reached_by(ptx, "{ ret; }", "{ exit; }"), "a b c");
}

TEST(PtxPieces, AVariableReachesItsUsersAndThoseOfWhatItMoves) {
  const std::string ptx = ".global .b8 g = 1;\n.global .b8 h;\n.const .b8 x[1];\n.const .b8 y;\n" +
                          ptx_kernel("a", "ld [g];") + ptx_kernel("b", "ld [h];") +
                          ptx_kernel("c", "ld [y];");
  EXPECT_EQ(reached_by(ptx, "g = 1", "g = 2"), "a");
  EXPECT_EQ(reached_by(ptx, ".b8 h;", ".b8 before;\n.global .b8 h;"), "b");
  EXPECT_EQ(reached_by(ptx, ".b8 h;", ".b8 h;\n.global .b8 after;"), "");
  EXPECT_EQ(reached_by(ptx, "x[1]", "x[2]"), "c");
}

TEST(PtxPieces, RefusesWhatTiesAllKernelsTogether) {
  const std::string a = ptx_kernel("a", "one;");
  const auto refusal_of = [&](const std::string& more) {
    return reached_by(more + a, "one", "two");
  };
  EXPECT_EQ(reached_by(a, "entry a", "entry b"), "kernels were added, removed or moved");
  EXPECT_EQ(reached_by(a, ".visible", ".weak"), "kernels were added, removed or moved");
  EXPECT_EQ(reached_by(a, "sm_80", "sm_75"), "the PTX's version or target changed");
  EXPECT_EQ(refusal_of(".file 1 \"a.cu\"\n"), "line information");
  EXPECT_EQ(refusal_of(".func f() {}\n"), "a function has no caller");
  for (const char* item : {".pragma \"x\";\n", ".global .texref t;\n", ".local .b8 l;\n", ".new;"})
    EXPECT_EQ(refusal_of(item), "the PTX has an unknown directive") << item;
  for (const char* body : {"{.const .b32 z = 7;}", ".global .b32 z;"})
    EXPECT_EQ(refusal_of(ptx_kernel("b", body)),
              "a function declares a global or constant variable");
  EXPECT_EQ(refusal_of(".entry b(.param .u64 .ptr .global .align 1 p) {}\n"), "a");
  for (const char* body : {"mov.u64 %rd2, f;", "p: .callprototype _ ();", "ld [table];"})
    EXPECT_EQ(refusal_of(".func f() {}\n.global .u64 table = f;\n" + ptx_kernel("b", body)),
              "a function's address is taken")
        << body;
}

}  // namespace
}  // namespace cubinet::test
