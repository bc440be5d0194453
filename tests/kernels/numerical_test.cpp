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

using Variant = testing::TestWithParam<Path>;
INSTANTIATE_TEST_SUITE_P(Every, Variant, testing::ValuesIn(paths),
                         testing::PrintToStringParamName());

TEST_P(Variant, AgreesWithFp64OnEveryCase) {
  Application application(GetParam());
  application.gpu.schedule.order = Order::shuffled;
  application.for_each_case([&](const auto& given) {
    SCOPED_TRACE(given.name);
    EXPECT_EQ(application.check(given), "");
    EXPECT_THAT(application.gpu.source,
                testing::EndsWith(leaves_tensor_cores(given) ? "/portable.cu" : GetParam().source));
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
