// Shows that the numerical tests can fail: each of these breaks a kernel and must be noticed.
#include <fstream>

#include "harness/workspace.h"
#include "variants.h"

namespace cubinet::test {
namespace {

bool is_noticed(Application& application) {
  bool has_failed = !application.check_one_block(Order::forward).empty() ||
                    !application.check_one_block(Order::backward).empty();
  // Some lines matter only when a block goes on to another tile.
  application.for_each_case([&](const auto& given) {
    has_failed = has_failed || !application.check(given).empty();
    return !has_failed;
  });
  return has_failed;
}

// Every line of the kernels that synchronizes, as the emulator names it, and whether the results
// depend on it.
std::map<std::string, bool> sites_in_sources() {
  std::map<std::string, bool> sites;
  for (const char* folder : {"attention", "common", "gemm"}) {
    for (const auto& entry : fs::directory_iterator(source_path("kernels") / folder)) {
      std::ifstream file(entry.path());
      int number = 1;
      for (std::string line; std::getline(file, line); ++number)
        for (const char* call : {" arrive_", " fence_", " sync_", " wait_for_"})
          if (line.find(call) != std::string::npos)
            sites[(folder / entry.path().filename()).string() + ':' + std::to_string(number)] =
                line.find("// only for speed") == std::string::npos;
    }
  }
  return sites;
}

TEST(Mutation, RemovingAnyBarrierArrivalWaitOrFenceIsNoticed) {
  std::map<std::string, bool> noticed;
  std::set<std::tuple<std::string, bool, bool>> sources;
  for (const Path& path : paths) {
    // A source takes other lines without asynchronous copies, and for FP8.
    if (!sources.emplace(path.source, path.sm >= 80, path.type == Type::e4m3).second) continue;
    Application application(path);
    ASSERT_EQ(application.check_one_block(Order::forward), "");
    for (const std::string& site : std::set(application.gpu.report.sites)) {
      if (noticed.contains(site)) continue;
      application.gpu.schedule.skipped = site;
      noticed[site] = is_noticed(application);
    }
  }
  EXPECT_THAT(noticed, testing::ContainerEq(sites_in_sources()));
}

struct Mutant {
  const char* name;
  Path path;
  const char* file;
  const char* right;
  const char* wrong;
  const char* symptom = "^(D|O|log_sum_exp)\\[[0-9]+\\] is ";  // and not a failure to run
};

constexpr Mutant mutants[] = {
    {"SwappedRows",
     {"gemm/portable.cu", 80, Type::f32},
     "gemm/portable.cu",
     "outer / 4 % 2",
     "outer % 2"},
    {"ReadPastTheEdge",
     {"gemm/sm75.cu", 75, Type::f16},
     "gemm/operands.cuh",
     "(k_major ? k : extent) - column",
     "(k_major ? k + 1 : extent) - column"},
    {"SwappedFragmentHalves",
     {"gemm/sm80.cu", 80, Type::f16},
     "common/tiles.cuh",
     "a, b.word[0], b.word[1]",
     "a, b.word[1], b.word[0]"},
    {"ShortPipelineWait",
     {"gemm/sm80.cu", 80, Type::f16},
     "gemm/sm80.cu",
     "wait_for_copies<stages - 2>",
     "wait_for_copies<stages - 1>"},
    {"WrongDescriptorStride",
     {"gemm/tma.cu", 90, Type::f16},
     "common/descriptors.cuh",
     "Layout::offset(8, 0)",
     "Layout::offset(16, 0) / 4"},
    {"ParityThatNeverFlips",
     {"gemm/tma.cu", 90, Type::f16},
     "common/pipeline.cuh",
     "lap_ ^= 1;",
     "",
     "more arrivals|changed under"},
    {"StageReleasedWhileItIsRead",
     {"gemm/tma.cu", 90, Type::f16},
     "gemm/tma.cu",
     "if (slice > 0) arrive_as_warp(previous);",
     "arrive_as_warp(slot_.empty());",
     "changed under a running wgmma"},
    {"TooManyRegistersClaimed",
     {"gemm/tma.cu", 90, Type::f16},
     "common/pipeline.cuh",
     "claim_registers<consumer_registers>",
     "claim_registers<consumer_registers + 8>",
     "deadlock.*common/pipeline.cuh"},
    {"TurnOfTheWrongParity",
     {"attention/tma.cu", 90, Type::f16, 128},
     "attention/tma.cu",
     "consumer == 0 ? round : round - 1",
     "round - 1",
     "deadlock.*attention/tma.cu"},
    {"PanelsInTheWrongPlace",
     {"attention/tma.cu", 90, Type::f16, 128},
     "common/pipeline.cuh",
     "first.column + column",
     "first.column + (column ^ 64)"},
    {"StageOfTheWrongRound",
     {"attention/sm90a.cu", 90, Type::f16, 64, false, without_tma},
     "attention/sm90a.cu",
     "staged.values(rounds)",
     "staged.values(rounds - 1)"},
    {"MaskOffByOne",
     {"attention/tensor.cu", 80, Type::f16, 64},
     "attention/warp_queries.cuh",
     ">= seen",
     "> seen"},
};

void PrintTo(const Mutant& mutant, std::ostream* stream) { *stream << mutant.name; }

class Mistake : public Workspace, public testing::WithParamInterface<Mutant> {
 protected:
  // Compiles the copy of the sources, and runs it in place of the variant.
  std::string check_copy(const std::string& library) const {
    const Path& route = GetParam().path;
    must_run({CXX_COMPILER, "-std=c++20", "-shared", "-fPIC", "-fvisibility=hidden",
              "-DELEMENT=F16", "-DEMULATED_SM=" + std::to_string(route.sm),
              "-I" + source_path("tests/kernels/emulator").string(), "-Ikernels",
              "-Ikernels/include", "-xc++", fs::path("kernels") / route.source, "-o", library});
    Application application(route);
    application.gpu.substitute = path(library);
    return application.check_one_block(Order::forward);
  }
};
INSTANTIATE_TEST_SUITE_P(Mutation, Mistake, testing::ValuesIn(mutants),
                         testing::PrintToStringParamName());

TEST_P(Mistake, IsNoticed) {
  const Mutant& mutant = GetParam();
  fs::create_directories(path("kernels"));
  fs::copy(source_path("kernels"), path("kernels"), fs::copy_options::recursive);
  ASSERT_EQ(check_copy("unchanged.so"), "");

  const fs::path file = fs::path("kernels") / mutant.file;
  std::string text = read(file);
  const size_t at = text.find(mutant.right);
  ASSERT_NE(at, std::string::npos) << "the mutant no longer fits the source";
  write(file, text.replace(at, std::string_view(mutant.right).size(), mutant.wrong));
  EXPECT_THAT(check_copy("mutant.so"), testing::ContainsRegex(mutant.symptom));
}

void read_past_the_array(int sm, Type type) {
  Application application({"", sm, type});
  checks::Array array(type, 16 * 16);
  void* data = array.upload();
  const reference::Gemm gemm{.m = 17,
                             .n = 1,
                             .k = 16,
                             .input = type,
                             .output = type,
                             .transpose_b = true,
                             .a = {data, 16},
                             .b = {data, 16},
                             .d = {data, 1}};
  application.kernels.launch(gemm);
}

// The child starts the driver itself, as it cannot use its parent's.
TEST(Sanitizer, StopsAKernelThatLeavesItsArray) {
  EXPECT_DEATH(read_past_the_array(80, Type::f32), "heap-buffer-overflow");
  EXPECT_DEATH(read_past_the_array(80, Type::f16), "heap-buffer-overflow");
  EXPECT_DEATH(read_past_the_array(90, Type::f16), "heap-buffer-overflow");
}

}  // namespace
}  // namespace cubinet::test
