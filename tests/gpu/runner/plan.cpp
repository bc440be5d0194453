#include "runner/plan.h"

namespace cubinet::kit {
namespace {

using namespace std::chrono_literals;

Arguments with_bundles(Arguments command, const fs::path& kit, std::string_view prefix) {
  for (const fs::path& file : list_folder(kit))
    if (file.filename().native().starts_with(prefix) && file.extension() == ".cubinet")
      command.push_back(file.filename());
  return command;
}

}  // namespace

// The first process pays for waking the GPUs.
Step machine_step() {
  return {"machine", Step::single, 60s, {"./questions", "machine", "--step", "machine"}};
}

// A limit is many times what its step should take. Those of the timings allow for reading cuBLAS
// and cuDNN from a cold disk.
std::vector<Step> plan(const fs::path& kit, int size) {
  const auto kernels = [&](const char* command, std::string_view bundles) {
    return with_bundles({"./kernels", command, std::to_string(size)}, kit, bundles);
  };
  const Arguments checks = {"./checks", "kit_ptx.cubinet"};
  return {
      {"kernels", Step::group, 20s, {"./kernels", "check"}},
      {"timings", Step::group, 40s, {"./kernels", "time", std::to_string(size)}},
      {"loader", Step::group, 30s, checks},
      {"questions", Step::group, 15s, {"./questions"}},
      {"sweep", Step::group, 20s, kernels("sweep", "sweep-")},
      {"streams", Step::single, 30s, {"./streams"}},
      {"prebuilt", Step::single, 30s, {"./prebuilt"}},
      {"pruned-programs", Step::needs_card, 40s, {"./pruned.sh", "programs"}},
      {"example-gemm", Step::single, 30s, {"./gemm"}},
      // The driver itself then refuses machine code, so the loader's fallback meets a real refusal.
      {"example-gemm-from-ptx", Step::single, 30s, {"./gemm"}, {{"CUDA_FORCE_PTX_JIT", "1"}}},
      {"example-several-gpus", Step::single, 30s, {"./several_gpus"}},
      {"loader-eager", Step::group, 30s, checks, {{"CUDA_MODULE_LOADING", "EAGER"}}},
      {"python", Step::single, 90s, {"./python.sh"}},
      {"older-kernels", Step::group, 30s,
       with_bundles({"./kernels", "check-older"}, kit, "reference-")},
      {"older-timings", Step::group, 40s, kernels("time-older", "reference-")},
      {"pruned-torch", Step::needs_card, 240s, {"./pruned.sh", "torch"}},
  };
}

Step member_of(const Step& group, std::string_view name) {
  Step step = group;
  step.name += '/' + std::string(name);
  step.kind = Step::single;
  step.command.insert(step.command.end(), {"--step", std::string(name)});
  return step;
}

}  // namespace cubinet::kit
