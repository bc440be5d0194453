#include "compile/slice/slice.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "util/text.h"

namespace cubinet {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* standard_header = "/usr/include/c++/12/library";
constexpr const char* toolkit_header = "/cuda/library.h";
constexpr const char* other_header = "/usr/include/library.h";

// As the preprocessor would leave it, with `library` in a system header.
std::string preprocessed(const std::string& code, const std::string& library = "",
                         const std::string& header = standard_header) {
  const std::string text =
      "# 1 \"k.cu\"\n# 1 \"" + header + "\" 1 3\n" + library + "\n# 1 \"k.cu\" 2\n" + code;
  return replace_all(replace_all(text, "__global__", "__attribute__((global))"), "__device__",
                     "__attribute__((device))");
}

std::string sliced(const std::string& code, const std::string& library = "",
                   const std::string& header = standard_header) {
  return compile::slice_source(preprocessed(code, library, header), "/cuda/").text;
}

Digest key(const std::string& code, const std::string& library = "") {
  return compile::slice_source(preprocessed(code, library), "").tokens;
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
           "using a::x;",
           "namespace x = a::b;",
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
           "template <int N, a<N<2>* = nullptr> constexpr int x<N> = N > b ? c(1) : 2;",
           "int x() try { return R\"y(})y\"[0]; } catch (...) { return '}'; }",
       }) {
    SCOPED_TRACE(declaration);
    const std::string around =
        "namespace a {} struct y {}; int before() {}\n" + declaration + "\nint after() {}\n";
    EXPECT_THAT(sliced(around + "__global__ void k() { x; }"),
                AllOf(HasSubstr(declaration), Not(HasSubstr("before")), Not(HasSubstr("after"))));
    EXPECT_THAT(sliced(around + "__global__ void k() {}"), Not(HasSubstr(declaration)));
  }
}

TEST(Slice, KeepsWhatIsCompiledOrAppliedWithoutBeingMentioned) {
  for (const std::string declaration : {
           "__device__ int x;",
           "static __device__ int (*x)(int);",
           "__device__ int x() { return 1; }",
           "template struct a<int>;",
           "using namespace a;",
           "static_assert(sizeof(int) == 4);",
           "__device__ inline a operator+(a, a) {}",
           "bool operator<(a, a);",
           "int operator\"\"_x(char);",
           "template <> alias::~alias() {}",
           "auto x() -> b<M == 3 and N<2> {} const int y = 1;",
           "void* operator new(unsigned long);",
           "#pragma weak x\nint x();",
           "asm(\".text\");",
           "[[gnu::used]] static int x() {}",
           "struct b { __attribute__((used)) static int x() {} };",
           "inline namespace { }",
           "constexpr a (x) = 2;",
           "typedef a (b::*x);",
           "template <int N, b<N < 4, int> = 0> bool operator>(c, c) {}",
       }) {
    EXPECT_THAT(sliced("struct a {};\n" + declaration + "\n"),
                HasSubstr(replace_all(declaration, "__device__", "__attribute__((device))")));
  }
}

TEST(Slice, AnOverloadForAClassWaitsForThatClass) {
  const std::string library =
      "namespace std { template <class T> struct list {}; template <class T> void swap(T&, T&);\n"
      "template <class T> void swap(list<T>& a, list<T>& b); }";
  EXPECT_THAT(sliced("__global__ void k() { std::swap(i, j); }", library), Not(HasSubstr("list")));
  EXPECT_THAT(sliced("using l = std::list<int>; __global__ void k(l i) { swap(i, i); }", library),
              HasSubstr("list<T>& a"));
}

TEST(Slice, ATemplateParameterIsNotTheClassOfTheSameName) {
  const std::string specialisation = "template <class Tile> struct size<Tile*> {};";
  EXPECT_THAT(sliced("struct Tile {}; template <class> struct size;" + specialisation +
                     "__global__ void k() { size<int*> s; }"),
              HasSubstr(specialisation));
}

TEST(Slice, HostCodeStaysUpToTheFirstOrdinaryFunctionAboveAKernelTemplate) {
  const std::string text = sliced(
      "template <int N> __global__ void k() {}\n"
      "template <int N> void launch() { k<N><<<1, 1>>>(); }\n"
      "void choose() { launch<3>(); }\n"
      "int main() { choose(); }\n");
  EXPECT_THAT(text, AllOf(HasSubstr("launch<3>"), Not(HasSubstr("main"))));
}

TEST(Slice, HostCodeStaysThatReachesAKernelTemplateWithoutNamingTheWay) {
  const std::string library =
      "namespace std { template <class T> struct hash; template <class T> struct set { hash<T> h; "
      "};"
      "struct stream {}; extern stream out; template <class T> void sort(T a, T b) { swap(*a, *b); "
      "} }";
  for (const std::string code : {
           "template <class T> struct std::hash<A<T>> { void* p = k<T>; };"
           "void host() { std::set<A<int>> s; }",
           "namespace std { template <Small T> struct hash<T> { void* p = k<T>; }; }"
           "void host() { std::set<B> s; }",
           "template <class T> T* begin(A<T>) { k<T>; } void host(A<int> a) { for (int i : a); }",
           "template <class T> void swap(T&, T&) { k<T>; } void host(B* b) { std::sort(b, b); }",
           "template <class T> void operator<<(std::stream&, T) { k<T>; }"
           "void host() { std::out << 1; }",
           "template <class T> void operator-(T); void host() { -B(); }"
           "template <class T> void operator-(T) { k<T>; }",
           "template <class T> T operator*(typename A<T>::type, T) { k<T>; } void host(B b) { 2 * "
           "b; }",
           "template <class T> struct C { ~C() { k<T>; } }; C<int> make(); void host() { make(); }",
           "template <class T> auto f(T) -> A<T{1}> { k<T>; } void g() {} void host() { f(1); }",
           "template <class T> __device__ T v(N); void* host() { return &v<int>; }",
           "template <class T> __device__ T v(T(1)); void* host() { return &v<int>; }",
       }) {
    EXPECT_THAT(sliced("template <class T> __global__ void k() {}"
                       "template <class T> struct A {}; struct B {};" +
                           code,
                       library),
                HasSubstr("host"))
        << code;
  }
}

TEST(Slice, ALibraryMayUseALauncherBeforeItDefinesTheKernel) {
  const std::string library =
      "namespace lib { template <class T> void launch(T);"
      "template <class T> void run(T t) { lib::launch(t); }"
      "template <class T> __global__ void k() {} template <class T> void launch(T) { k<T>; } }";
  EXPECT_THAT(sliced("void host() { lib::run(1); } void other() {}", library, other_header),
              AllOf(HasSubstr("host"), Not(HasSubstr("other"))));
}

TEST(Slice, EverythingStaysBesideAKernelTemplateOfTheToolkit) {
  const auto is_whole = [](const std::string& library) {
    return compile::slice_source(preprocessed("void host() {}", library, toolkit_header), "/cuda/")
        .is_whole;
  };
  EXPECT_TRUE(is_whole("int unrelated(); template <class T> __global__ void k() {}"));
  EXPECT_FALSE(is_whole("int unrelated(); __global__ void k() {}"));
}

TEST(Slice, CodeStaysThatMayBeTheFirstToUseADeviceTemplate) {
  for (const std::string code : {
           "template <class T> __device__ T f(T); void host() { f(1); }",
           "__device__ inline int f(auto) {} void host() { f(1); }",
           "struct A { template <class T> __device__ T f(T); }; void host(A a) { a.f(1); }",
           "struct A {}; template <class T> __device__ T operator+(A, T) {} void host(A a) { a + "
           "1; "
           "}",
       })
    EXPECT_THAT(sliced(code + "void other() {}"), AllOf(HasSubstr("host"), Not(HasSubstr("other"))))
        << code;
}

TEST(Slice, AnAliasHidesTheClassOfItsNameUnlessItIsThatClass) {
  const auto with = [](const std::string& alias) {
    return sliced("__global__ void k() { size<int> s; }",
                  "namespace std { template <class T> struct list {}; }" + alias +
                      "template <class T> struct size {}; template <> struct size<list<char>> {};");
  };
  EXPECT_THAT(with("template <class T> using list = typename std::list<T>::type;"),
              HasSubstr("size<list<char>>"));
  EXPECT_THAT(with("template <class T> using list = std::list<T*>;"),
              Not(HasSubstr("size<list<char>>")));
}

TEST(Slice, OtherSystemHeadersAreTrustedNoMoreThanAUser) {
  const std::string library =
      "template <class T> struct Box { Box(T); }; template <class T> int f(Box<T> boxed);"
      "__device__ int variable(N); static_assert(checked); int unrelated();";
  for (const char* header : {other_header, "/cuda/eigen3/library.h", "/opt/include/c++/library.h"})
    EXPECT_THAT(sliced("__global__ void k() { f<int>(3); }", library, header),
                AllOf(HasSubstr("boxed"), HasSubstr("variable"), HasSubstr("checked"),
                      Not(HasSubstr("unrelated"))))
        << header;
}

TEST(Slice, CcclIsTheToolkitsByAnyPathAndHoweverItIsMarked) {
  EXPECT_THAT(sliced("# 1 \"/cuda-13.0/include/cccl/cuda/atomic\"\nstatic_assert(checked);"),
              Not(HasSubstr("checked")));
}

TEST(Slice, AnOperatorOfTheToolkitWaitsForItsClassOnlyWithinANamespace) {
  const std::string library = "struct half {}; int operator%(half, half);";
  EXPECT_THAT(sliced("", library, toolkit_header), HasSubstr("operator%"));
  EXPECT_THAT(sliced("", "namespace a {" + library + '}', toolkit_header),
              Not(HasSubstr("operator%")));
}

TEST(Slice, ASpecialisationOfTheStandardLibrarySeesItsNames) {
  EXPECT_THAT(sliced("template <> struct std::limits<int> { int a = digits; };"
                     "__global__ void k() { std::limits<int> l; }",
                     "namespace std { const int digits = 7; }"),
              HasSubstr("digits = 7"));
}

TEST(Slice, AUsersExternTemplateStaysEvenInTheStandardNamespace) {
  EXPECT_THAT(sliced("namespace std { extern template struct list<int>; }"
                     "__global__ void k() { std::list<int> l; }"),
              HasSubstr("extern template"));
}

TEST(Slice, TheKeyHoldsWhetherCodeIsInASystemHeader) {
  const std::string variable = "static __device__ int x;";
  EXPECT_NE(key("", variable), key(variable));
}

TEST(Slice, ADeclarationKeepsItsFileLineAndColumn) {
  EXPECT_THAT(sliced("int a;\n\nint b; __global__ void k() {}"),
              HasSubstr("# 3 \"k.cu\"\n       __attribute__((global))"));
}

TEST(Slice, TheKeyIgnoresLayoutAndHostCodeButNoToken) {
  const Digest original = key("__global__ void k(int* p) { *p = - -*p; }");
  EXPECT_EQ(key("int host() {}\n\n__global__\nvoid k(int* p)\n{\n  *p = - -*p;\n}\nint more;"),
            original);
  EXPECT_NE(key("__global__ void k(int* p) { *p = --*p; }"), original);
}

TEST(Slice, RefusesWhatItCannotFollow) {
  for (const std::string code :
       {"void f() {", "}", "int a = (1];", "char* s = \"a\n\";", "void f() <% %>", "int a /* b */;",
        "int a", "#pragma nv_diag_error 177\n", "int a; __global__ void k() { co_return; }"})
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
      compile::slice_source(preprocessed(code + ';'), "");
      ++accepted;
    } catch (const compile::CannotSlice&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace cubinet
