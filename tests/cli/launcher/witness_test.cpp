// Plants mistakes in every slice on its way to cicc, as a faulty slicer would make them.

#include "cli/launcher/fast_mode.h"
#include "compile/pipeline.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

// Without any one of its marked lines this still compiles, but to other code.
constexpr const char* fragile_source = R"(
inline __device__ int pick(long) { return 1; }
inline __device__ int pick(int) { return 2; } //!
template <class T> struct Width { static constexpr int value = 4; };
template <> struct Width<float> { static constexpr int value = 8; }; //!
struct Key {};
struct Any { Any(Key); };
bool operator<(Any, Any); //!
template <class T> constexpr auto is_ordered(T key, int) -> decltype(key < key) { return true; }
template <class T> constexpr bool is_ordered(T, long) { return false; }
constexpr bool ordered = is_ordered(Key(), 0);
#pragma pack(1) //!
struct Packed {
  char first;
  char padding; //!
  int second;
};
__device__ int unused_variable = 7; //!
static __device__ int unused_static; //!
__attribute__((noinline)) //!
__device__ int helper(int x) { return x * 3; }
template <int N> __global__ void
__launch_bounds__(64) //!
k(Packed* p) { p->second = N + pick(1) + Width<float>::value + ordered + helper(p->first); }
__global__ void plain() {} //!
void launch() { k<1><<<1, 1>>>(nullptr); k<2><<<1, 1>>>(nullptr); }
)";

class PlantedMistakes : public FastMode {
 protected:
  using Mistake = std::function<std::string(const std::string&)>;

  PlantedMistakes() {
    write("k.cu", fragile_source);
    EXPECT_THAT(run_here(Arguments{compiler} + arguments_), ExitsWith(0));
    expected_ = read("k.fatbin");
  }

  // Returns the counts under `fast mode`.
  compile::Counters expect_nvccs_fatbin(const Mistake& mistake) {
    bool is_planted = false;
    const auto runner = [&](compile::Action action) {
      for (auto& [name, file] : action.inputs) {
        if (!name.starts_with("slice.")) continue;
        const std::string faulty = mistake(file->bytes);
        is_planted |= faulty != file->bytes;
        file = compile::make_file(faulty);
      }
      return compile::run_locally(action);
    };
    const fs::path cache = cache_path() / std::to_string(++compiles_);
    {
      compile::Pipeline pipeline(1, runner, cache);
      pipeline.add({{compiler, arguments_, path("")}, compile::Mode::fast},
                   [&](const compile::CompileResult& result) {
                     EXPECT_TRUE(result.product == expected_) << "the fatbin is not nvcc's";
                   });
      pipeline.run();
    }
    compile::Counters counters = compile::read_counters(cache / "counters");
    EXPECT_EQ(counters["fast mode: run on pruned text"], is_planted ? 0 : 1);
    return counters;
  }

  static Mistake replacing(std::string_view from, std::string_view to) {
    return [=](const std::string& slice) { return replace_all(slice, from, to); };
  }

 private:
  const Arguments arguments_{"-fatbin",
                             "k.cu",
                             "-o",
                             "k.fatbin",
                             "-w",
                             "-gencode=arch=compute_80,code=[sm_80,compute_80]",
                             "-gencode=arch=compute_120,code=sm_120"};
  std::string expected_;
  int compiles_ = 0;
};

constexpr const char* other_ir = "fast mode: not pruned: the witness's slice gives other IR";

TEST_F(PlantedMistakes, WithoutOneTheSliceIsUsed) {
  EXPECT_EQ(expect_nvccs_fatbin([](const std::string& slice) { return slice; })[other_ir], 0);
}

TEST_F(PlantedMistakes, NoDroppedLineReachesTheCode) {
  for (std::string_view line : lines(fragile_source)) {
    if (!line.ends_with(" //!")) continue;
    SCOPED_TRACE(line);
    std::string text(line.substr(0, line.size() - 4));
    text = replace_all(text, "__launch_bounds__(64)", "__attribute__((launch_bounds(64)))");
    for (const std::string space : {"device", "global"})
      text = replace_all(text, "__" + space + "__", "__attribute__((" + space + "))");
    EXPECT_EQ(expect_nvccs_fatbin(replacing(trim(text), ""))[other_ir], 1);
  }
}

TEST_F(PlantedMistakes, NorDoesAWrongInstanceOrAChangedToken) {
  EXPECT_EQ(expect_nvccs_fatbin(replacing("2>", "3>"))[other_ir], 1);
  EXPECT_EQ(expect_nvccs_fatbin(replacing("x * 3", "x * 4"))[other_ir], 1);
  EXPECT_EQ(expect_nvccs_fatbin(replacing("= 7", "= 8"))[other_ir], 1);
  EXPECT_EQ(
      expect_nvccs_fatbin(replacing(
          "struct Key {};", ""))["fast mode: not pruned: the witness's slice does not compile"],
      1);
}

TEST_F(PlantedMistakes, NorDoKernelsInAnotherOrder) {
  const Mistake asks_too_early =
      replacing("__attribute__((global)) void plain",
                "void* early = (void*)k<2>; __attribute__((global)) void plain");
  EXPECT_EQ(expect_nvccs_fatbin(
                asks_too_early)["fast mode: not pruned: the witness's slice reorders the kernels"],
            1);
}

}  // namespace
}  // namespace cubinet::test
