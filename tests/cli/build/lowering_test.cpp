// `--lower-ptx`, judged by the ptxas of older toolkits, which is what their drivers hold.
#include "cli/build/building.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* ordinary = R"(#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>
struct __align__(16) Padded { float x, y, z; };  // nvcc marks its loads with a pragma of PTX 8.3
__global__ void k(__half* p, Padded* q, int n) {
  q[0] = q[n];
  __shared__ float row[64];
  for (int i = 0; i < n; ++i) row[i % 64] += q[i].x * sinf(q[i].z);
  __syncthreads();
  assert(n > 0);
  printf("%f", __half2float(*p = __float2half(__shfl_down_sync(~0u, row[threadIdx.x], 1))));
}
)";

// More than 4 KB of parameters need PTX 8.1.
constexpr const char* large_parameters = R"(struct Large { int values[2000]; };
extern "C" __attribute__((global)) void k(int* p, Large large) { *p = large.values[1999]; }
)";

// This instruction came with PTX 8.4.
constexpr const char* fp8_mma = R"(extern "C" __attribute__((global)) void k(float* d, int a) {
  asm("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4},"
      "{%0,%1,%2,%3};" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a));
}
)";

class Lowering : public Building {
 protected:
  // Leaves the PTX, as cuobjdump finds it, in lowered.ptx, and returns the manifest's version.
  std::string lower(const std::string& source, const std::string& sm,
                    const Arguments& flags = {no_runtime}) const {
    write("k.cu", source);
    must_run(command(Arguments{"k.cu", "--arch", "compute_" + sm, "--nvcc", compiler, "--lower-ptx",
                               "-o", "ops.cubinet", "--"} +
                     flags));
    const formats::BundleFile bundle(path("ops.cubinet"));
    const Image& image = *bundle.view().images().at(0);
    const std::string dump =
        must_run({oracle("cuobjdump"), "-ptx", write("ptx.fatbin", bundle.fatbin(image))});
    write("lowered.ptx", dump.substr(dump.find(".version")));
    return to_string(image.traits.ptx);
  }

  bool assembles_with(const char* version, const std::string& sm) const {
    return run({nvcc(version).parent_path() / "ptxas", "-arch=sm_" + sm, "lowered.ptx"}).ok();
  }

  Outcome check(const std::string& gpu) const {
    return cubinet({"check", "ops.cubinet", "--gpu", gpu});
  }
};

class LoweringFrom : public Lowering, public testing::WithParamInterface<const char*> {
 protected:
  LoweringFrom() { compiler = nvcc(GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(Toolkit, LoweringFrom, testing::Values("12.9", "13.0", "13.5"));

TEST_P(LoweringFrom, OrdinaryCodeReachesTheOldestDriver) {
  EXPECT_EQ(lower(ordinary, "80", {"-lineinfo"}), "8.0");
  EXPECT_TRUE(assembles_with("12.0", "90"));
  EXPECT_TRUE(assembles_with("12.4", "90"));
  EXPECT_THAT(read("ops.cubinet"), HasSubstr("\"least_driver\":525"));
  EXPECT_THAT(check("H100@525"), ExitsWith(0));
}

TEST_P(LoweringFrom, StopsAtTheVersionThatTheCodeNeeds) {
  EXPECT_EQ(lower(large_parameters, "80"), "8.1");
  EXPECT_FALSE(assembles_with("12.0", "80"));
  EXPECT_TRUE(assembles_with("12.4", "80"));
  EXPECT_THAT(check("A100@525").out, HasSubstr("is version 8.1"));
  EXPECT_THAT(check("A100@530"), ExitsWith(0));

  EXPECT_EQ(lower(fp8_mma, "89"), "8.4");
  EXPECT_TRUE(assembles_with("12.4", "89"));
}

TEST_P(LoweringFrom, StopsAtTheVersionThatTheTargetNeeds) {
  EXPECT_EQ(lower(kernel_storing("1"), "120"), "8.7");
  EXPECT_EQ(lower(kernel_storing("1"), "90a"), "8.0");
  EXPECT_TRUE(assembles_with("12.0", "90a"));
}

TEST_F(Lowering, LeavesCubinsAloneAndIsOffByDefault) {
  write("k.cu", kernel_storing("1"));
  const Arguments options = {"k.cu", "--arch", "80", "--name", "ops"};
  must_run(command(options + Arguments{"-o", "plain", "--", no_runtime}));
  must_run(command(options + Arguments{"-o", "lowered", "--lower-ptx", "--", no_runtime}));
  const formats::BundleFile plain(path("plain"));
  const formats::BundleFile lowered(path("lowered"));
  EXPECT_TRUE(*plain.view().images()[0] == *lowered.view().images()[0]);
  EXPECT_GT(plain.view().images()[1]->traits.ptx, lowered.view().images()[1]->traits.ptx);
}

TEST_F(Lowering, ServesAPoolWhoseDriverIsOlderThanTheToolkitOnlyIfTheCodeAllows) {
  write("k.cu", kernel_storing("1"));
  configure("lower_ptx = true\n[[module]]\nsource = \"k.cu\"\n");
  const Arguments old = {"cubinet.toml", "--gpu", "A100@525", "--nvcc", nvcc("13.0")};
  EXPECT_THAT(build(old).err, AllOf(HasSubstr("CB0304"), HasSubstr("--lower-ptx --allow-jit")));

  const Arguments with_jit = old + Arguments{"--allow-jit"};
  EXPECT_THAT(cubinet(Arguments{"plan"} + with_jit).out,
              AllOf(testing::ContainsRegex("compute_80 .* 525\\+"), HasSubstr("best case")));
  ASSERT_THAT(build(with_jit), ExitsWith(0));
  EXPECT_THAT(check("A100@525"), ExitsWith(0));

  write("k.cu", large_parameters);
  const Outcome outcome = build(with_jit);
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("CB0310"), HasSubstr("is version 8.1")));
}

}  // namespace
}  // namespace cubinet::test
