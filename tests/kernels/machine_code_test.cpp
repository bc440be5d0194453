// Reads the bundle's machine code with NVIDIA's disassembler, since the tests have no GPU.
#include <sstream>

#include "core/selection.h"
#include "formats/bundle/bundle_file.h"
#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

using Opcodes = std::set<std::string>;

Opcodes starting_with(const Opcodes& opcodes, std::string_view prefix) {
  Opcodes found;
  for (const std::string& opcode : opcodes)
    if (opcode.starts_with(prefix)) found.insert(opcode);
  return found;
}

struct Listing {
  Opcodes opcodes;
  int wgmma = 0;
  int groups_of_wgmma = 0;

  // The sources' groups have four or more. When ptxas gives up on overlap, each is its own.
  bool is_serialised() const { return wgmma < 4 * groups_of_wgmma; }
};

std::map<std::string, Listing> parse(const std::string& listing) {
  std::map<std::string, Listing> kernels;
  std::string name;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string first;
    std::string opcode;
    words >> first >> opcode;
    if (first == "Function") words >> name;
    if (!first.starts_with("/*") || !first.ends_with("*/")) continue;
    if (opcode.starts_with('@')) words >> opcode;
    kernels[name].opcodes.insert(opcode);
    if (opcode.find("GMMA.") == std::string::npos) continue;
    ++kernels[name].wgmma;
    // The last of a group sets the scoreboard that the wait reads.
    if (line.find("gsb0") != std::string::npos) ++kernels[name].groups_of_wgmma;
  }
  return kernels;
}

// What must do the multiplying.
std::string product_opcode(const Module& module, const Variant& variant, int sm,
                           const std::string& symbol) {
  const bool is_bf16 = module.name.find("bf16") != std::string::npos;
  if (module.name.ends_with("portable")) return "FFMA";
  if (module.name == "gemm_e4m3_tma") return "QGMMA.64x128x32.F32.E4M3.E4M3";
  if (variant.source == "gemm/tma.cu")
    return is_bf16 ? "HGMMA.64x256x16.F32.BF16" : "HGMMA.64x256x16.F32";
  if (variant.source == "attention/sm90a.cu" || variant.source == "attention/tma.cu")
    return std::string(symbol.find("_64") != std::string::npos ? "HGMMA.64x64" : "HGMMA.64x128") +
           (is_bf16 ? "x16.F32.BF16" : "x16.F32");
  if (module.name == "gemm_tf32") return "HMMA.1688.F32.TF32";
  // Hopper and the B200 have no QMMA, so the operands are widened.
  if (module.name == "gemm_e4m3" && (sm == 89 || sm == 120)) return "QMMA.16832.F32.E4M3.E4M3";
  if (is_bf16) return "HMMA.16816.F32.BF16";
  return sm == 75 ? "HMMA.1688.F32" : "HMMA.16816.F32";
}

void check(const Module& module, const Variant& variant, int sm, const std::string& symbol,
           const Listing& code) {
  const Opcodes& opcodes = code.opcodes;
  const bool is_portable = module.name.ends_with("portable");
  EXPECT_THAT(opcodes, Contains(product_opcode(module, variant, sm, symbol)));
  EXPECT_THAT(opcodes, Each(Not(AnyOf(StartsWith("STL"), StartsWith("LDL")))));
  EXPECT_THAT(opcodes, Contains(StartsWith("STG.E.128")));

  const bool uses_tma = module.name.ends_with("_tma");
  if (uses_tma) {
    for (const char* opcode :
         {"UTMALDG.4D", "SYNCS.ARRIVE.TRANS64", "SYNCS.PHASECHK.TRANS64.TRYWAIT",
          "USETMAXREG.DEALLOC.CTAPOOL", "USETMAXREG.TRY_ALLOC.CTAPOOL"})
      EXPECT_THAT(opcodes, Contains(opcode));
    EXPECT_THAT(starting_with(opcodes, "LDGSTS"), IsEmpty());
  } else if (is_portable || sm == 75) {
    EXPECT_THAT(opcodes, Contains(StartsWith("LDG.E.128")));
  } else {
    EXPECT_THAT(starting_with(opcodes, "LDGSTS"), AllOf(Not(IsEmpty()), Each(HasSubstr(".128"))));
  }

  if (uses_tma || variant.source.ends_with("/sm90a.cu")) {
    EXPECT_FALSE(code.is_serialised());
    EXPECT_THAT(opcodes, Contains(StartsWith("FENCE.VIEW.ASYNC")));
  } else if (!is_portable) {
    EXPECT_THAT(opcodes, Contains("LDSM.16.M88.4"));
  }
}

class Disassembler : public Workspace {
 protected:
  std::map<std::string, Listing> disassemble(std::string_view fatbin) const {
    return parse(must_run({oracle("cuobjdump"), "-sass", write("image.fatbin", fatbin)},
                          {{"PATH", oracle("nvdisasm").parent_path()}}));
  }
};

class MachineCode : public Disassembler, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Sm, MachineCode, testing::Values(75, 80, 86, 89, 90, 100, 120),
                         testing::PrintToStringParamName());

TEST_P(MachineCode, HasTheIntendedInstructionsAndWideLoadsAndNoSpill) {
  const formats::BundleFile bundle(REFERENCE_BUNDLE);
  const int sm = GetParam();
  int checked = 0;
  for (const Module& module : bundle.view().manifest().modules) {
    const std::vector<Candidate> ranked = rank_images(module, Device{sm});
    if (is_declared_gap(module, sm)) continue;
    const Candidate& chosen = ranked.at(0);
    ASSERT_EQ(chosen.image->traits.target.sm, sm) << module.name;
    for (const auto& [symbol, code] : disassemble(bundle.fatbin(*chosen.image))) {
      SCOPED_TRACE(symbol);
      check(module, *chosen.variant, sm, symbol, code);
      ++checked;
    }
  }
  EXPECT_EQ(checked, sm == 75 ? 6 : 10 + static_cast<int>(sm >= 89) + (sm == 90 ? 7 : 0));
}

using Wgmma = Disassembler;

TEST_F(Wgmma, IsNotSerialisedInAnySettingOfTheSweep) {
  const formats::BundleFile sweep(SWEEP_BUNDLE);
  for (const Module& module : sweep.view().manifest().modules) {
    const auto kernels = disassemble(sweep.fatbin(module.variants.at(0).images.at(0)));
    ASSERT_EQ(kernels.size(), 1) << module.name;
    EXPECT_GT(kernels.begin()->second.wgmma, 0) << module.name;
    EXPECT_FALSE(kernels.begin()->second.is_serialised()) << module.name;
  }
}

TEST_F(Wgmma, IsSeenToBeSerialisedWhenItsSumsAreTouchedBeforeTheWait) {
  write("early.cu", R"(#include "ptx/warpgroup.cuh"
    using namespace cubinet::reference;
    __global__ void early(uint64_t tile, float* out) {
      Slab sums = {};
      fence_wgmma(sums);
      for (int i = 0; i < 4; ++i) {
        wgmma<F16, false, false>(sums, tile + i, tile, true);
        out[i] = sums[0][0];
      }
      commit_wgmma();
      wait_for_wgmma<0>(sums);
    })");
  const Outcome outcome =
      run({nvcc(), "-std=c++17", "-arch=sm_90a", "-cubin", "-I" + source_path("kernels").string(),
           "-I" + source_path("kernels/include").string(), "early.cu"});
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("instructions are serialized"));
  EXPECT_TRUE(disassemble(read("early.cubin")).begin()->second.is_serialised());
}

void expect_no_stack(const Module& module) {
  for (const Variant& variant : module.variants)
    for (const Image& image : variant.images)
      for (const Kernel& kernel : image.kernels)
        EXPECT_EQ(kernel.stack, 0)
            << kernel.name << " in " << variant.source << " for " << to_string(image.traits.target);
}

TEST(Resources, NoKernelInAnyImageHasAStack) {
  for (const char* path : {REFERENCE_BUNDLE, SWEEP_BUNDLE}) {
    const formats::BundleFile bundle(path);
    for (const Module& module : bundle.view().manifest().modules) expect_no_stack(module);
  }
}

}  // namespace
}  // namespace cubinet::test
