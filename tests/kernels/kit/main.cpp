// Checks or times the reference kernels on every local GPU. Exits with 0 if all is right, 1 if
// anything is wrong, and 2 if nothing ran.
#include <cstdio>
#include <cstdlib>
#include <set>
#include <span>

#include "checks/array.h"
#include "checks/cases.h"
#include "kit/timings.h"

namespace cubinet::checks {
namespace {

constexpr const char* usage =
    "usage: kernels check [BUNDLE...]   the built-in bundle, then what else each of these reaches\n"
    "       kernels time [SIZE]         SIZE is a multiple of 64 up to 16384; by default 4096";

class Checker {
 public:
  Checker(const cubinet_gpu& gpu, size_t most_cases) : gpu_(gpu), most_cases_(most_cases) {}

  void check_all(const reference::Kernels& kernels) {
    for (const Type type : {Type::f32, Type::tf32, Type::f16, Type::bf16, Type::e4m3})
      check_variant(kernels, std::string("GEMM ") + name_of(type), gemm_cases(type));
    for (const Type type : {Type::f16, Type::bf16})
      for (const int size : {64, 128})
        check_variant(kernels, "attention " + std::to_string(size) + ' ' + name_of(type),
                      attention_cases(type, size));
    is_built_in_ = false;
  }

  bool passed() const { return passed_; }

 private:
  template <typename Case>
  void check_variant(const reference::Kernels& kernels, std::string label,
                     std::vector<Case> cases) {
    const cubinet_choice* predicted = kernels.predict(cases[0].problem, gpu_).choice;
    if (predicted) label += std::string(", ") + predicted->source + ", " + predicted->target;
    if (!seen_.insert(label).second) return;
    if (!predicted) {
      // The built-in bundle leaves out only FP8, which not every GPU has.
      const bool is_fault = is_built_in_ && label != std::string("GEMM ") + name_of(Type::e4m3);
      std::printf("  %s  %s: a bundle has no image of it for this GPU\n",
                  is_fault ? "FAIL" : "none", label.c_str());
      passed_ &= !is_fault;
      return;
    }
    cases.resize(std::min(cases.size(), most_cases_));
    std::string failure;
    for (const Case& each : cases) {
      try {
        failure = &kernels.load(cases[0].problem) == predicted ? check(kernels, each)
                                                               : "the loader took another image";
      } catch (const std::exception& error) {
        failure = error.what();
      }
      if (failure.empty()) continue;
      std::printf("  FAIL  %s: %s: %s\n", label.c_str(), each.name.c_str(), failure.c_str());
      passed_ = false;
      return;
    }
    std::printf("  pass  %s: %zu cases\n", label.c_str(), cases.size());
  }

  const cubinet_gpu& gpu_;
  size_t most_cases_;
  std::set<std::string> seen_;
  bool is_built_in_ = true;  // it is checked first
  bool passed_ = true;
};

bool check_gpu(const reference::Kernels& kernels, const cubinet_gpu& gpu,
               std::span<char*> bundles) {
  // For the test of this program, where the GPU is emulated and slow.
  Checker checker(gpu, std::getenv("KIT_FIRST_CASE_ONLY") ? 1 : SIZE_MAX);
  checker.check_all(kernels);
  for (const char* path : bundles) checker.check_all(reference::Kernels(Bundle::from_file(path)));
  return checker.passed();
}

int run(std::span<char*> arguments) {
  const std::string command = arguments.empty() ? "" : arguments[0];
  const long size = arguments.size() == 2 ? std::strtol(arguments[1], nullptr, 10) : 4096;
  const bool is_timing =
      command == "time" && arguments.size() <= 2 && size > 0 && size <= 16384 && size % 64 == 0;
  if (!is_timing && command != "check") throw std::invalid_argument(usage);

  const reference::Kernels kernels;
  bool passed = true;
  for (const cubinet_ranked_gpu* ranked : kernels.bundle().ranked_gpus()) {
    const cubinet_gpu& gpu = *ranked->gpu;
    std::printf("GPU %d: %s, sm_%d\n", ranked->device, gpu.name, gpu.sm);
    try {
      cuda(cudaSetDevice(ranked->device));
      kernels.load(reference::Gemm{});  // a GPU that the bundle does not serve is a failure
      passed &= is_timing ? print_timings(kernels, gpu, static_cast<int>(size))
                          : check_gpu(kernels, gpu, arguments.subspan(1));
    } catch (const std::exception& error) {
      std::printf("  FAIL  %s\n", error.what());
      passed = false;
    }
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace cubinet::checks

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return cubinet::checks::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 2;
  }
}
