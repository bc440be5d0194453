#include "core/compat.h"

#include <map>

#include "core/gpu.h"
#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet {
namespace {

using testing::HasSubstr;

Target target(std::string_view name) { return parse_target(name).value(); }
Device device(int sm, int branch) { return {sm, Driver::from_branch(branch)}; }
Fit fit(std::string_view name, int sm) { return judge_target(target(name), Device{sm}).fit; }

// One run of ptxas, which stands for a driver of the same CUDA level.
struct MatrixRow {
  std::string_view line;
  ImageTraits ptx;
  Device device;
  Suffix asked_as;
  bool assembles;
  std::string_view message;
};

std::vector<MatrixRow> matrix() {
  static const std::string text = read_file(test::source_path("tests/data/ptx-target-matrix.tsv"));
  std::vector<MatrixRow> rows;
  for (const std::string_view line : lines(text)) {
    const std::vector<std::string_view> cells = split(line, "\t");
    const auto cuda = parse_version(cells[0]);
    if (!cuda) continue;
    const Target gpu = target(cells[3]);
    rows.push_back({line,
                    {target(cells[2]).as(ImageKind::ptx), *cuda, parse_version(cells[1]).value()},
                    {gpu.sm, Driver::from_cuda(*cuda)},
                    gpu.suffix,
                    cells[4] == "yes",
                    cells.back()});
  }
  return rows;
}

TEST(Compat, AccountsForEveryRowOfThePtxasMatrix) {
  std::map<std::string, int> counts;
  for (MatrixRow row : matrix()) {
    std::string kind = "as ptxas";
    bool expected = row.assembles;
    if (row.message.starts_with("Unsupported .target")) {
      // The run stamped a version that no toolkit writes for these targets, which came with
      // PTX 9.0. Real PTX for them is refused by a 12.9 driver for its version.
      ASSERT_THAT(row.ptx.target.sm, testing::AnyOf(88, 110)) << row.line;
      row.ptx.ptx = {9, 0};
      kind = "name unknown to that ptxas";
    } else if (row.message.starts_with("PTX with .target")) {
      // ptxas was told to build without the GPU's own features. A driver has them all, so the
      // row that asks with the `a` name is the one that stands for the device.
      ASSERT_LT(row.asked_as, row.ptx.target.suffix) << row.line;
      ASSERT_EQ(current_sm(row.ptx.target.sm), current_sm(row.device.sm)) << row.line;
      expected = true;
      kind = "asked by a wider name";
    }
    EXPECT_EQ(judge(row.ptx, row.device).fit, expected ? Fit::yes : Fit::no) << row.line;
    ++counts[kind];
  }
  EXPECT_EQ(counts, (std::map<std::string, int>{{"as ptxas", 1711},
                                                {"name unknown to that ptxas", 120},
                                                {"asked by a wider name", 24}}));
}

TEST(Compat, CubinServesLaterMinorsOfItsMajorOnly) {
  EXPECT_EQ(fit("sm_80", 89), Fit::yes);
  EXPECT_EQ(fit("sm_86", 80), Fit::no);
  EXPECT_EQ(fit("sm_89", 90), Fit::no);
  EXPECT_EQ(fit("sm_100", 120), Fit::no);
}

TEST(Compat, FamilyCubinReachesAsFarAsAPlainOneAndArchCubinNoFurther) {
  EXPECT_EQ(fit("sm_100f", 103), Fit::yes);
  EXPECT_EQ(fit("sm_100a", 103), Fit::no);
  EXPECT_EQ(fit("sm_100f", 110), Fit::no);
}

TEST(Compat, GpuNewerThanTheTablesIsJudgedByItsNumber) {
  EXPECT_EQ(fit("compute_120", 140), Fit::yes);
  EXPECT_EQ(fit("sm_140", 142), Fit::yes);
  EXPECT_EQ(fit("sm_120", 140), Fit::no);
}

TEST(Compat, DesktopCubinIsNeverCertainOnTegra) {
  EXPECT_EQ(judge_target(target("sm_80"), device(87, 540)), (Judgement{Fit::no, Reason::tegra}));
  EXPECT_EQ(judge_target(target("sm_80"), device(87, 580)).fit, Fit::unknown);
  EXPECT_EQ(fit("compute_80", 87), Fit::yes);
}

TEST(Compat, ThorCubinUnderItsOldNameIsUncertain) {
  EXPECT_EQ(fit("sm_101", 110), Fit::unknown);
  EXPECT_EQ(fit("sm_100", 101), Fit::no);
}

TEST(Compat, CubinNeedsOnlyItsToolkitsMajorButPtxNeedsItsVersion) {
  const Device old = device(80, 525);
  EXPECT_EQ(judge({target("sm_80"), {12, 9}}, old).fit, Fit::yes);
  EXPECT_EQ(judge({target("sm_80"), {13, 0}}, old).reason, Reason::toolkit_too_new);
  EXPECT_EQ(judge({target("compute_80"), {12, 9}, {8, 8}}, old).reason, Reason::ptx_too_new);
}

TEST(Compat, ZstdNeedsDriver550) {
  const ImageTraits image{target("sm_80"), {12, 9}, {}, Compression::zstd};
  EXPECT_EQ(judge(image, device(80, 545)), (Judgement{Fit::no, Reason::compression_too_new}));
  EXPECT_EQ(judge(image, device(80, 550)).fit, Fit::yes);
  EXPECT_EQ(least_cuda(image), (Version{12, 4}));
  EXPECT_THAT(explain(Reason::compression_too_new, image, device(80, 545)),
              HasSubstr("driver 550"));
}

TEST(Compat, DriverMustHaveTheGpu) {
  EXPECT_EQ(judge_driver_has_gpu(device(120, 550)).reason, Reason::driver_lacks_gpu);
  EXPECT_EQ(judge_driver_has_gpu(device(70, 580)).fit, Fit::yes);
  EXPECT_EQ(judge_driver_has_gpu(device(70, 590)).reason, Reason::driver_dropped_gpu);
}

TEST(Compat, DriverNewerThanTheTableLeavesNewerPtxUndecided) {
  const ImageTraits image{target("compute_80"), {13, 9}, {9, 9}};
  EXPECT_EQ(judge(image, device(80, 900)).fit, Fit::unknown);
  EXPECT_EQ(judge(image, device(80, 580)).fit, Fit::no);
}

TEST(Compat, PtxNewerThanTheTableNeverClaimsAnOlderDriverThanItsNumberSuggests) {
  const CudaRelease& last = known_releases().back();
  const auto least = [](Version toolkit, Version ptx) {
    return least_cuda({target("compute_80"), toolkit, ptx});
  };
  EXPECT_EQ(least({}, {last.ptx.major, last.ptx.minor + 2}),
            (Version{last.cuda.major, last.cuda.minor + 2}));
  EXPECT_EQ(least({}, {last.ptx.major + 1, 3}), (Version{last.cuda.major + 1, 3}));
  EXPECT_EQ(least({99, 1}, {last.ptx.major + 1, 3}), (Version{99, 1}));
}

TEST(Compat, PtxIsUselessWithJitSwitchedOffAndLtoAlways) {
  const Device no_jit{.sm = 80, .jit_enabled = false};
  EXPECT_EQ(judge({target("compute_80"), {12, 0}, {8, 0}}, no_jit).reason, Reason::jit_disabled);
  EXPECT_EQ(fit("lto_80", 80), Fit::no);
}

TEST(Compat, RequirementsReachAsFarAsPtxOfTheSameName) {
  EXPECT_TRUE(meets(120, target("sm_80")));
  EXPECT_FALSE(meets(75, target("sm_80")));
  EXPECT_FALSE(meets(100, target("sm_90a")));
  EXPECT_TRUE(meets(103, target("sm_100f")));
  EXPECT_TRUE(meets(101, target("sm_110a")));
}

}  // namespace
}  // namespace cubinet
