// From an application, through the loader and the variant that it chooses, to numbers.
#include "simulator.h"
#include "variants.h"

namespace cubinet::test {
namespace {

bool leaves_tensor_cores(const checks::AttentionCase& given) { return given.misaligned; }

bool leaves_tensor_cores(const checks::GemmCase& given) {
  const reference::Gemm& gemm = given.problem;
  return given.misaligned || (gemm.input == Type::e4m3 && (gemm.transpose_a || !gemm.transpose_b));
}

bool leaves_tma(const checks::AttentionCase& given) {
  return given.problem.keys == 0 || !given.ragged_keys.empty();
}

bool leaves_tma(const checks::GemmCase& given) { return given.problem.k == 0; }

template <typename Case>
std::string source_for(const Case& given, const Path& path) {
  const bool is_gemm = path.head_size == 0;
  if (leaves_tensor_cores(given)) return is_gemm ? "gemm/portable.cu" : "attention/portable.cu";
  if (std::string_view(path.source).ends_with("/tma.cu") && leaves_tma(given))
    return is_gemm ? "gemm/sm80.cu" : "attention/sm90a.cu";
  return path.source;
}

using Variant = testing::TestWithParam<Path>;
INSTANTIATE_TEST_SUITE_P(Every, Variant, testing::ValuesIn(paths),
                         testing::PrintToStringParamName());

TEST_P(Variant, AgreesWithFp64OnEveryCase) {
  Application application(GetParam());
  application.gpu.schedule.order = Order::shuffled;
  application.for_each_case([&](const auto& given) {
    SCOPED_TRACE(given.name);
    EXPECT_EQ(application.check(given), "");
    EXPECT_EQ(application.gpu.source, source_for(given, GetParam()));
    EXPECT_THAT(application.gpu.target, testing::StartsWith("sm_" + std::to_string(GetParam().sm)));
    EXPECT_EQ(application.gpu.report.bank_conflicts, 0);
    return true;
  });
}

TEST_P(Variant, AgreesWithFp64WhicheverThreadRunsFirst) {
  Application application(GetParam());
  EXPECT_EQ(application.check_one_block(Order::forward), "");
  EXPECT_EQ(application.check_one_block(Order::backward), "");
}

// A setting that computes wrongly, or hangs, would waste its place in a rare run on a GPU.
TEST(Sweep, EverySettingAgreesWithFp64) {
  int settings = 0;
  for (const auto& file : std::filesystem::directory_iterator(PEELED)) {
    const std::string name = file.path().stem();
    if (!name.starts_with("sweep-")) continue;
    SCOPED_TRACE(name);
    Application application({"", 90, Type::bf16, 0, false, name.c_str()});
    if (name.starts_with("sweep-gemm")) {
      const reference::Gemm gemm{.m = 130, .n = 260, .k = 200, .input = Type::bf16};
      EXPECT_EQ(application.check(checks::GemmCase{.problem = gemm}), "");
    } else {
      const reference::Attention attention{
          .head_size = name.starts_with("sweep-attention64") ? 64 : 128,
          .queries = 190,
          .keys = 650,
          .type = Type::bf16,
          .causal = true};
      EXPECT_EQ(application.check(checks::AttentionCase{.problem = attention}), "");
    }
    EXPECT_EQ("sweep-" + application.gpu.source, name + ".cu");
    ++settings;
  }
  EXPECT_GT(settings, 0);
}

TEST(AlignedOperands, AreReadOnceAndOnlySixteenBytesAtATime) {
  for (const Path& path : paths) {
    if (path.misaligned) continue;
    SCOPED_TRACE(testing::PrintToString(path));
    Application application(path);
    int elements = 0;
    if (path.head_size == 0) {
      const reference::Gemm gemm{
          .m = 64, .n = 128, .k = 64, .input = path.type, .transpose_b = true};
      EXPECT_EQ(application.check(checks::GemmCase{.problem = gemm}), "");
      elements = (64 + 128) * 64;
    } else {
      const reference::Attention attention{
          .head_size = path.head_size, .queries = 32, .keys = 70, .type = path.type};
      EXPECT_EQ(application.check(checks::AttentionCase{.problem = attention}), "");
      elements = (32 + 2 * 70) * path.head_size;
    }
    EXPECT_EQ(application.gpu.report.wide_bytes, elements * size_of(path.type));
  }
}

// The tolerance is for terms of either sign, and 13 bits lose far more of these.
TEST(Fp8, ALongSumOfOneSignKeepsItsBitsOnHopperButNotOnAda) {
  const checks::GemmCase given{
      .problem = {.m = 1, .n = 1, .k = 1024, .input = Type::e4m3, .transpose_b = true},
      .constant = 1.125};
  EXPECT_EQ(Application({"", 90, Type::e4m3}).check(given), "");
  EXPECT_THAT(Application({"", 89, Type::e4m3}).check(given), testing::EndsWith("not 1296.000000"));
}

TEST(Tf32, IsComputedAsFp32OnTuring) {
  Application application({"", 75, Type::tf32});
  EXPECT_EQ(application.check_one_block(Order::forward), "");
  EXPECT_EQ(application.gpu.source, "gemm/portable.cu");
}

TEST(Ptx, ServesAGpuThatHasNoMachineCode) {
  for (const Path& path :
       {Path{"gemm/portable.cu", 87, Type::f32}, Path{"gemm/sm80.cu", 110, Type::f16}}) {
    // The driver takes another GPU's cubin on neither of these.
    Application application(path);
    EXPECT_EQ(application.check_one_block(Order::forward), "");
    EXPECT_EQ(application.gpu.source, path.source);
    EXPECT_THAT(application.gpu.target, testing::StartsWith("compute_"));
  }
}

}  // namespace
}  // namespace cubinet::test
