// The types of kernels' parameters, as a build records them.

#include "cli/build/building.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr const char* assorted_kernels = R"(
  #define C_KERNEL extern "C" __attribute__((global)) void
  #define KERNEL __attribute__((global)) void
  typedef unsigned long size_type;
  template <typename A, typename B> struct Pair { A a; B b; };
  C_KERNEL plain(const float* __restrict__, const int, size_type, volatile int*, Pair<int, char>) {}
  KERNEL plain(double) {}
  static KERNEL internal(float* const*, void (*)(int, int)) {}
  auto* kept = internal;
  namespace ops { C_KERNEL nested(short) {} }
  template <typename T, typename... Rest> KERNEL packed(const T*, Rest...) {}
  template KERNEL packed<char>(const char*);
  template KERNEL packed<int, float* const>(const int*, float*);
  template <typename T> struct Void { typedef void type; };
  template <typename T> __attribute__((global)) typename Void<T>::type enabled(T) {}
  template KERNEL enabled<unsigned>(unsigned);
  C_KERNEL none() {})";

class ParameterTypes : public Building {
 protected:
  // For each image, its kernels as `name(type; type)`.
  std::vector<std::vector<std::string>> signatures() const {
    const Manifest built = manifest();
    return transformed(images_of(built), [](const Image* image) {
      return transformed(image->kernels, [](const Kernel& kernel) {
        const auto types = transformed(kernel.parameters, [](auto& each) { return each.type; });
        return fmt::format("{}({})", kernel.name, join(types, "; "));
      });
    });
  }
};

class ParameterTypesWith : public ParameterTypes,
                           public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Toolkit, ParameterTypesWith, testing::Values("12.0", "13.5"));

TEST_P(ParameterTypesWith, AreTheSourcesInEveryModeAndFromTheCache) {
  configure("[[module]]\nsource = \"k.cu\"\n");
  write("k.cu", assorted_kernels);
  for (const char* mode : {"exact", "exact", "fast", "verify"}) {
    environment["CUBINET_MODE"] = mode;
    ASSERT_THAT(build({"cubinet.toml", "--nvcc", nvcc(GetParam())}), ExitsWith(0));
    EXPECT_THAT(signatures(),
                Each(UnorderedElementsAre(
                    "plain(const float*; int; unsigned long; int*; Pair<int, char>)",
                    "plain(double)", "internal(float* const*; void (*)(int, int))", "nested(short)",
                    "packed<char>(const char*)", "packed<int, float* const>(const int*; float*)",
                    "enabled<unsigned int>(unsigned int)", "none()")))
        << mode;
  }
}

TEST_F(ParameterTypes, ThatAreInDoubtOrVeryLongAreLeftOut) {
  expects_plain_nvcc = true;
  configure("[[module]]\nsource = \"k.cu\"\nflags = [\"-Xcompiler=-B.\"]\n");
  write("k.cu", fmt::format(R"(
    struct {0} {{}};
    extern "C" __attribute__((global)) void in_c(int) {{}}
    __attribute__((global)) void in_cpp({0}, int) {{}})",
                            std::string(201, 'A')));
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_THAT(signatures(), Each(UnorderedElementsAre("in_c()", "in_cpp(; int)")));
}

TEST_F(ParameterTypes, ThatDifferBetweenImagesGetAWarning) {
  configure("[[module]]\nsource = \"k.cu\"\n");
  write("k.cu", R"(
    #if __CUDA_ARCH__ < 900
    extern "C" __attribute__((global)) void k(float) {}
    #else
    extern "C" __attribute__((global)) void k(int) {}
    #endif)");
  const Outcome outcome = build();
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("warning[CB0405]"), HasSubstr("sm_80 takes `float`"),
                                 HasSubstr("sm_90 takes `int`")));
  EXPECT_THAT(signatures(), ElementsAre(ElementsAre("k(float)"), ElementsAre("k(int)")));
}

class DeclaredTypes : public ParameterTypes {
 protected:
  void SetUp() override {
    write("k.cu", R"(
      struct Pair { int a, b; };
      extern "C" __attribute__((global)) void k(float*, int, Pair) {}
      extern "C" __attribute__((global)) void other(long) {}
      __attribute__((global)) void mangled(char*, Pair) {})");
    must_run({nvcc(), "-cubin", "-arch=sm_80", no_runtime, "k.cu"});
  }
  Outcome build_with(const std::string& keys) const {
    configure("[[module]]\nsource = 'k.cubin'\n" + keys);
    return build({"cubinet.toml", "--gpu=A100"});
  }
};

TEST_F(DeclaredTypes, FillInWhatAPrebuiltImageLacks) {
  ASSERT_THAT(build_with(""), ExitsWith(0));
  EXPECT_THAT(signatures(),
              Each(UnorderedElementsAre("k(; ; )", "other()", "mangled(char*; Pair)")));
  ASSERT_THAT(
      build_with("parameters = ['std::size_t']\n"
                 "kernels.k.parameters = ['half const * __restrict__', ' const  uint32_t', '?']\n"
                 "kernels.mangled.parameters = ['char*', 'double']"),
      ExitsWith(0));
  EXPECT_THAT(signatures(),
              Each(UnorderedElementsAre("k(const __half*; unsigned int; )", "other(unsigned long)",
                                        "mangled(char*; double)")));
}

TEST_F(DeclaredTypes, MustBeKnownAndFitTheKernel) {
  for (const auto& [keys, words] : std::map<std::string, std::string>{
           {"kernels.k.parameters = ['float*']", "it has 3 parameters, and 1 is declared"},
           {"kernels.other.parameters = ['int']", "parameter 1 has 8 bytes, and `int` has 4"},
           {"kernels.mangled.parameters = ['int*', '?']", "parameter 1 is `char*`, and not `int*`"},
           {"kernels.others.parameters = ['long']", "did you mean `other`?"},
           {"kernels.other.parameters = ['short int']", "and `short` has 2"},
           {"parameters = ['flaot*']", "C++ numbers or pointers"},
           {"parameters = ['const *']", "C++ numbers or pointers"},
           {"parameters = ['void']", "C++ numbers or pointers"},
           {"parameters = 'int'", "a list such as"},
           {"block = [1, 1, 65]", "or 1024 x 1024 x 64"}}) {
    const Outcome outcome = build_with(keys);
    EXPECT_NE(outcome.status, 0) << keys;
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

}  // namespace
}  // namespace cubinet::test
