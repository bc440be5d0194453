#include "compile/slice/slice.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "compile/slice/host_view.h"
#include "compile/slice/libraries.h"
#include "util/text.h"

namespace cubinet {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using compile::Breadth;

std::string with_attributes(std::string text) {
  for (const std::string name : {"global", "device", "host"})
    text = replace_all(text, "__" + name + "__", "__attribute__((" + name + "))");
  return text;
}

// One declaration that makes its folder a library.
std::string filler(size_t tokens = compile::fewest_tokens_of_a_library) {
  return "void filler() { " + std::string(tokens, ';') + " }\n";
}

// As the preprocessor would leave it, with `library` in a system header.
std::string preprocessed(const std::string& code, const std::string& library = "") {
  return with_attributes("# 1 \"k.cu\"\n# 1 \"/usr/library.h\" 1 3\n" +
                         (library.empty() ? "" : filler() + library) + "\n# 1 \"k.cu\" 2\n" + code);
}

std::string sliced(const std::string& code, const std::string& library = "",
                   Breadth breadth = Breadth::narrow, std::string_view stubs = "") {
  return compile::slice_source(preprocessed(code, library), toolkit::read_registrations(stubs),
                               breadth)
      .text;
}

// What is left of the library for a kernel with this body.
std::string for_kernel(const std::string& body, const std::string& library) {
  const std::string text = sliced("__global__ void k() { " + body + " }", library);
  return text.substr(0, text.rfind("__attribute__((global))"));
}

TEST(Slice, KeepsEveryFormOfDeclarationThatIsMentionedAndNoOther) {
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
           "using b::x;",
           R"(extern "C" int x(int) noexcept(true) __asm__("y");)",
           "[[nodiscard]] auto x() -> decltype(a{}) { return {}; }",
           "decltype(a) x;",
           "template <int N, a<(N > 2)>* = nullptr> typename b<c<N>>::d x() {}",
           "template <int N, a<N < 2, int> = 0> int x() {}",
           "template <class T> requires a<T> && requires(T t) { t.b; } void x(T) {}",
           "template <class T> concept x = requires { T::a; };",
           "template <class T> constexpr bool x<T*> = true;",
           "template <class T> x(T) -> x<T*>;",
           "template <class T> requires a<T> and (b<T>) or c<T> int x(T) {}",
           "template <class T> auto x(T) -> a<T{1}> {}",
           "auto x() try { return R\"y(})y\"[0]; } catch (...) { return '}'; }",
       }) {
    SCOPED_TRACE(declaration);
    const std::string around = "int before() {}\n" + declaration + "\nint after() {}\n";
    EXPECT_THAT(sliced("void host() { x; }", around, Breadth::wide),
                AllOf(HasSubstr(declaration.substr(0, declaration.find_first_of("{;") - 1)),
                      Not(HasSubstr("before")), Not(HasSubstr("after"))));
    EXPECT_THAT(sliced("", around), Not(HasSubstr(declaration.substr(0, 5))));
  }
}

TEST(Slice, KeepsWhatIsCompiledOrAppliedWithoutBeingMentioned) {
  for (const std::string declaration : {
           "__device__ int x;",
           "static __device__ int (*x)(int);",
           "static __device__ int x() { return 1; }",
           "struct b { __device__ int x() { return 1; } };",
           "using namespace a;",
           "namespace b = a;",
           "static_assert(sizeof(int) == 4);",
           "__device__ inline a operator+(a, a) {}",
           "bool operator<(a, a);",
           "void* operator new(unsigned long) { return 0; }",
           "#pragma weak x\nint x();",
           "asm(\".text\");",
           "[[gnu::used]] static int x() {}",
           "inline namespace { }",
           "constexpr a (x) = 2;",
           "template <int N, b<N < 4, int> = 0> bool operator>(c, c);",
       })
    EXPECT_THAT(sliced("struct a {};\n" + declaration + "\n"),
                HasSubstr(with_attributes(declaration)));
}

TEST(Slice, ANameFindsOnlyTheNamespacesThatCppWouldSearch) {
  const std::string library =
      "namespace a { int x = 1; inline namespace v1 { int y = 2; } } namespace b { int x = 3; }"
      "namespace c { using namespace a; } namespace d = b;";
  const auto finds = [](const char* kept, const char* dropped) {
    return AllOf(HasSubstr(kept), Not(HasSubstr(dropped)));
  };
  EXPECT_THAT(for_kernel("int x;", library), Not(HasSubstr("x =")));
  EXPECT_THAT(for_kernel("a::x; a::y;", library), finds("y = 2", "x = 3"));
  EXPECT_THAT(for_kernel("::c::x;", library), finds("x = 1", "x = 3"));
  EXPECT_THAT(for_kernel("d::x;", library), finds("x = 3", "x = 1"));
  EXPECT_THAT(for_kernel("using namespace b; x;", library), finds("x = 3", "x = 1"));
  EXPECT_THAT(for_kernel("namespace e = a::v1; e::y;", library), finds("y = 2", "x = 3"));
  EXPECT_THAT(for_kernel("\n#pragma unroll a::y\n", library), finds("y = 2", "x = 3"));
}

TEST(Slice, ACallFindsFunctionsBesideAKeptClass) {
  const std::string library = "namespace a { struct A {}; template <class T> int f(T); }";
  EXPECT_THAT(for_kernel("f(1);", library), Not(HasSubstr("int f")));
  EXPECT_THAT(for_kernel("f(a::A());", library), HasSubstr("int f"));
}

TEST(Slice, ALibraryDoesNotFindAnAliasThatComesAfterIt) {
  EXPECT_THAT(sliced("using Gemm = Heavy; __global__ void k() { Kernel x; }",
                     "struct Heavy {}; struct Kernel { int Gemm; };"),
              Not(HasSubstr("Heavy")));
}

TEST(Slice, AClassLosesTheMembersThatNothingNames) {
  EXPECT_THAT(for_kernel("A a; a.get();",
                         "struct A { int field; using unnamed = int; virtual void pure() = 0;"
                         "private: __device__ int get() { return got; } A() : field(host_code) {}"
                         "__device__ int put() {} __device__ int operator*(); };"
                         "inline __device__ int A::operator*() { return outside; }"),
              AllOf(HasSubstr("field;"), HasSubstr("pure"), HasSubstr("private:"), HasSubstr("got"),
                    HasSubstr("A();"), HasSubstr("outside"), Not(HasSubstr("unnamed")),
                    Not(HasSubstr("put")), Not(HasSubstr("host_code"))));
}

TEST(Slice, AHostFunctionKeepsItsBodyOnlyIfDeviceCodeCanDependOnIt) {
  EXPECT_THAT(for_kernel("f();", "int f() { body; }"), HasSubstr("int f();"));
  for (const char* library :
       {"constexpr int f() { body; }", "auto f() { body; }", "decltype(auto) f() { body; }",
        "__device__ int f(); inline int f() { body; }"})
    EXPECT_THAT(for_kernel("f();", library), HasSubstr("body")) << library;
}

TEST(Slice, AnUnusedDeviceVariableKeepsItsTypeWithoutItsOperators) {
  const std::string library =
      "struct Fn { __device__ int operator()() { body; } }; constexpr __device__ Fn begin{};";
  EXPECT_THAT(for_kernel("", library), AllOf(HasSubstr("Fn begin"), Not(HasSubstr("body"))));
  EXPECT_THAT(for_kernel("begin();", library), HasSubstr("body"));
}

TEST(Slice, ALibrarysOverloadWaitsForItsClassButTheProjectsDoesNot) {
  const std::string library =
      "namespace std { template <class T> struct list {}; template <class T> void swap(T&, T&);\n"
      "template <class T> void swap(list<T>& a, list<T>& b); }";
  EXPECT_THAT(for_kernel("std::swap(i, j);", library), Not(HasSubstr("list")));
  EXPECT_THAT(for_kernel("std::list<int> i; swap(i, i);", library), HasSubstr("list<T>& a"));
  EXPECT_THAT(sliced(library + "__global__ void k() { std::swap(i, j); }"), HasSubstr("list"));
}

TEST(Slice, AQualifiedNameKeepsOneOverloadThoughAllWait) {
  EXPECT_THAT(for_kernel("a::f(1);", "namespace a { struct A { A(int); }; void f(A); }"),
              HasSubstr("void f(A)"));
}

TEST(Slice, ATemplateParameterIsNotTheClassOfTheSameName) {
  const std::string specialisation = "template <class Tile> struct size<Tile*> {};";
  EXPECT_THAT(
      for_kernel("size<int*> s;", "struct Tile {}; template <class> struct size;" + specialisation),
      HasSubstr(specialisation));
}

TEST(Slice, OnlyALargeFolderOfHeadersIsALibrary) {
  for (const std::string marker : {"# 1 \"/torch/include/a.h\" 1\n", "# 1 \"/eigen/a.h\" 1 3\n"}) {
    const std::string header = marker + "inline __device__ void unused() {}\n";
    EXPECT_THAT(sliced(header + filler(100)), HasSubstr("unused"));
    EXPECT_THAT(sliced(header + filler()), Not(HasSubstr("unused")));
  }
}

TEST(Slice, ALibrarysAssertionStaysIfItCostsNothing) {
  EXPECT_THAT(for_kernel("", "struct A {}; static_assert(750 >= 900); static_assert(sizeof(A));"),
              AllOf(HasSubstr("750"), Not(HasSubstr("sizeof"))));
}

TEST(Slice, AsksForEachInstanceInTheWitnesssOrderAndDropsTheHostCode) {
  const std::string code =
      "namespace { struct A {}; } template <class T> __global__ void k(T) {}\n"
      "void host() { k<<<1, 1>>>(A()); }\n__global__ void plain() {}\n";
  const std::string text = sliced(code, "", Breadth::narrow, R"(
typedef _NV_ANON_NAMESPACE::A _ZN1AE;
typedef Unrelated _Z9Unrelated;
__cudaRegisterEntry(__T1, ((void (*)(int))k<int> ), _Z1kIiE, (-1));
__cudaRegisterEntry(__T1, ((void (*)(void))plain), _Z5plain, (-1));
__cudaRegisterEntry(__T1, ((void (*)(_ZN1AE))k< ::_NV_ANON_NAMESPACE::A> ), _Z1kI1AE, (-1));
__cudaRegisterVariable(__T1, __shadow_var(_Z1vIfE,(::v<float> )), 0, 4UL, 0, 0);)");
  EXPECT_THAT(text, AllOf(Not(HasSubstr("host")), Not(HasSubstr("Unrelated")),
                          HasSubstr("struct A"), HasSubstr("typedef A _ZN1AE;"),
                          testing::ContainsRegex("::k< ::A>.*plain.*::k<int>.*&::v<float>")));
}

TEST(Slice, SaysWhichNameKeptTheMost) {
  const compile::Slice slice = compile::slice_source(
      preprocessed("\n__global__ void k() { small; Large x; }",
                   "int small; struct Large { int a, b, c, d, e, f, g, h, i, j, l; };"),
      {}, Breadth::narrow);
  const compile::Slice::Cause& cause = slice.causes.at(0);
  EXPECT_EQ(cause.what + " at " + cause.place, "`Large` at k.cu:2");
}

TEST(Interface, HasAllThatHostCodeCouldActOn) {
  const auto differs = [](const std::string& code) {
    const auto digest = [&](const char* value) {
      const std::string text = preprocessed(replace_all(code, "@", value));
      return compile::digest_of_interface(compile::Outline(text));
    };
    return digest("1") != digest("2");
  };
  for (const char* code : {"template <int N> __global__ void k() { @; }", "__device__ int f@() {}",
                           "struct A { __host__ __device__ int f() { @; } };"})
    EXPECT_FALSE(differs(code)) << code;
  for (const char* code :
       {"const int n = @;", "constexpr __device__ int f() { @; }", "__global__ void k@() {}",
        "template <int N> __host__ __device__ int f() { @; }", "void host() { @; }",
        "template <int N> struct A { static_assert(N < @); };"})
    EXPECT_TRUE(differs(code)) << code;
}

TEST(Slice, ADeclarationKeepsItsFileLineAndColumn) {
  EXPECT_THAT(sliced("int a;\n\nint b; __global__ void k() {}"),
              HasSubstr("# 3 \"k.cu\"\n       __attribute__((global))"));
}

TEST(Slice, RefusesWhatItCannotFollow) {
  for (const std::string code : {"void f() {", "}", "int a = (1];", "char* s = \"a\n\";",
                                 "void f() <% %>", "int a /* b */;", "int a"})
    EXPECT_THROW(sliced(code), compile::CannotSlice) << code;
}

TEST(Slice, EndsOnAnySequenceOfTokens) {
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
      sliced(code + "; struct a { " + code + "; };", "",
             round % 2 == 0 ? Breadth::narrow : Breadth::wide);
      ++accepted;
    } catch (const compile::CannotSlice&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace cubinet
