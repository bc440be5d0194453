#include "prune/prune.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "support/text.h"

namespace cubinet {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// As the preprocessor would leave it, with `library` in a system header.
std::string preprocessed(const std::string& code, const std::string& library = "") {
  const std::string text =
      "# 1 \"k.cu\"\n# 1 \"/usr/include/library\" 1 3\n" + library + "\n# 1 \"k.cu\" 2\n" + code;
  return replace_all(replace_all(text, "__global__", "__attribute__((global))"), "__device__",
                     "__attribute__((device))");
}

std::string pruned(const std::string& code, const std::string& library = "") {
  return prune(preprocessed(code, library), "").text;
}

Digest key(const std::string& code) { return prune(preprocessed(code), "").tokens; }

TEST(Prune, KeepsEveryFormOfDeclarationThatIsMentionedAndNoOther) {
  for (const std::string declaration : {
           "int x;",
           "int a = 1, x = 2;",
           "int a = b < c, x = d > e;",
           "int x[2] = {1, 2};",
           "int x{1};",
           "typedef void (*x)(int);",
           "typedef struct { int a; } y, *x;",
           "T (x)(T a, T b) { return a; }",
           "int (&x)[2] = y;",
           "enum { a = 1 << 2, x };",
           "enum class x : int { a };",
           "struct __attribute__((aligned(8))) x final : a, b<c, d> { int e; };",
           "struct a { int b; } x;",
           "using x = a<b, c>;",
           "using a::x;",
           "namespace x = a::b;",
           "extern \"C\" int x(int) noexcept(true) __asm__(\"y\");",
           "[[nodiscard]] auto x() -> decltype(a{}) { return {}; }",
           "decltype(a) x;",
           "template <int N, a<(N > 2)>* = nullptr> typename b<c<N>>::d x() {}",
           "template <int N, a<N < 2, int> = 0> int x() {}",
           "template <class T> requires a<T> && requires(T t) { t.b; } void x(T) {}",
           "template <class T> concept x = requires { T::a; };",
           "template <class T> constexpr bool x<T*> = true;",
           "x::x() : a{1}, b(2) {}",
           "int x() try { return R\"y(})y\"[0]; } catch (...) { return '}'; }",
       }) {
    SCOPED_TRACE(declaration);
    const std::string around = "int before() {}\n" + declaration + "\nint after() {}\n";
    EXPECT_THAT(pruned(around + "__global__ void k() { x; }"),
                AllOf(HasSubstr(declaration), Not(HasSubstr("before")), Not(HasSubstr("after"))));
    EXPECT_THAT(pruned(around + "__global__ void k() {}"), Not(HasSubstr(declaration)));
  }
}

TEST(Prune, KeepsWhatIsCompiledOrAppliedWithoutBeingMentioned) {
  for (const std::string declaration : {
           "__device__ int x;",
           "static __device__ int (*x)(int);",
           "__device__ int x() { return 1; }",
           "template struct a<int>;",
           "using namespace a;",
           "static_assert(sizeof(int) == 4);",
           "__device__ inline a operator+(a, a) {}",
           "void* operator new(unsigned long);",
           "#pragma weak x\nint x();",
           "asm(\".text\");",
       }) {
    EXPECT_THAT(pruned("struct a {};\n" + declaration + "\n"),
                HasSubstr(replace_all(declaration, "__device__", "__attribute__((device))")));
  }
}

TEST(Prune, AnOverloadForAClassWaitsForThatClass) {
  const std::string library =
      "namespace std { template <class T> struct list {}; template <class T> void swap(T&, T&);\n"
      "template <class T> void swap(list<T>& a, list<T>& b); }";
  EXPECT_THAT(pruned("__global__ void k() { std::swap(i, j); }", library), Not(HasSubstr("list")));
  EXPECT_THAT(pruned("using l = std::list<int>; __global__ void k(l i) { swap(i, i); }", library),
              HasSubstr("list<T>& a"));
}

TEST(Prune, ATemplateParameterIsNotTheClassOfTheSameName) {
  const std::string specialisation = "template <class Tile> struct size<Tile*> {};";
  EXPECT_THAT(pruned("struct Tile {}; template <class> struct size;" + specialisation +
                     "__global__ void k() { size<int*> s; }"),
              HasSubstr(specialisation));
}

TEST(Prune, HostCodeStaysUpToTheFirstOrdinaryFunctionAboveAKernelTemplate) {
  const std::string text = pruned(
      "template <int N> __global__ void k() {}\n"
      "template <int N> void launch() { k<N><<<1, 1>>>(); }\n"
      "void choose() { launch<3>(); }\n"
      "int main() { choose(); }\n");
  EXPECT_THAT(text, AllOf(HasSubstr("launch<3>"), Not(HasSubstr("main"))));
}

TEST(Prune, ADeclarationKeepsItsFileLineAndColumn) {
  EXPECT_THAT(pruned("int a;\n\nint b; __global__ void k() {}"),
              HasSubstr("# 3 \"k.cu\"\n       __attribute__((global))"));
}

TEST(Prune, TheKeyIgnoresLayoutAndHostCodeButNoToken) {
  const Digest original = key("__global__ void k(int* p) { *p = - -*p; }");
  EXPECT_EQ(key("int host() {}\n\n__global__\nvoid k(int* p)\n{\n  *p = - -*p;\n}\nint more;"),
            original);
  EXPECT_NE(key("__global__ void k(int* p) { *p = --*p; }"), original);
}

TEST(Prune, RefusesWhatItCannotFollow) {
  for (const std::string code :
       {"void f() {", "}", "int a = (1];", "char* s = \"a\n\";", "void f() <% %>", "int a /* b */;",
        "int a", "__global__ void k() { co_return; }"})
    EXPECT_THROW(pruned(code), CannotPrune) << code;
}

TEST(Prune, EndsOnAnySequenceOfTokens) {
  const std::vector<std::string_view> words = split(
      "( ) [ ] { } () {} < > :: : , ; ; ; = * & . ~ a b std 1 \"s\" template typename struct enum "
      "namespace using operator "
      "requires extern typedef auto for __global__ __device__ __attribute__ decltype static_assert",
      " ");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string code;
    for (auto count = random() % 12; count > 0; --count)
      code.append(words[random() % words.size()]) += ' ';
    try {
      prune(preprocessed(code + ';'), "");
      ++accepted;
    } catch (const CannotPrune&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace cubinet
