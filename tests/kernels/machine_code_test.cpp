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
  int waits_for_all_wgmma = 0;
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
    if (opcode == "WARPGROUP.DEPBAR.LE" && line.find("0x0 ;") != std::string::npos)
      ++kernels[name].waits_for_all_wgmma;
  }
  return kernels;
}

// What must do the multiplying.
std::string product_opcode(const Module& module, const Variant& variant, int sm,
                           const std::string& symbol) {
  const bool is_bf16 = module.name.ends_with("bf16");
  if (module.name.ends_with("portable")) return "FFMA";
  if (variant.source == "gemm/sm90a.cu")
    return is_bf16 ? "HGMMA.64x256x16.F32.BF16" : "HGMMA.64x256x16.F32";
  if (variant.source == "attention/sm90a.cu")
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

  if (is_portable || sm == 75) {
    EXPECT_THAT(opcodes, Contains(StartsWith("LDG.E.128")));
  } else {
    EXPECT_THAT(starting_with(opcodes, "LDGSTS"), AllOf(Not(IsEmpty()), Each(HasSubstr(".128"))));
  }

  if (variant.source.ends_with("/sm90a.cu")) {
    // Each source has four. ptxas adds one to every wgmma when it gives up on overlap.
    EXPECT_THAT(code.waits_for_all_wgmma, AllOf(testing::Ge(1), testing::Le(4)));
    EXPECT_THAT(opcodes, Contains(StartsWith("FENCE.VIEW.ASYNC")));
  } else if (!is_portable) {
    EXPECT_THAT(opcodes, Contains("LDSM.16.M88.4"));
  }
}

class MachineCode : public Workspace, public testing::WithParamInterface<int> {
 protected:
  std::map<std::string, Listing> disassemble(std::string_view fatbin) const {
    return parse(must_run({oracle("cuobjdump"), "-sass", write("image.fatbin", fatbin)},
                          {{"PATH", oracle("nvdisasm").parent_path()}}));
  }
};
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
  EXPECT_EQ(checked, sm == 75 ? 6 : 10 + static_cast<int>(sm >= 89));
}

TEST(Resources, NoKernelInAnyImageHasAStack) {
  const formats::BundleFile bundle(REFERENCE_BUNDLE);
  for (const Module& module : bundle.view().manifest().modules)
    for (const Variant& variant : module.variants)
      for (const Image& image : variant.images)
        for (const Kernel& kernel : image.kernels)
          EXPECT_EQ(kernel.stack, 0) << kernel.name << " in " << variant.source << " for "
                                     << to_string(image.traits.target);
}

}  // namespace
}  // namespace cubinet::test
