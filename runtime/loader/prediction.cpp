#include "loader/prediction.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "loader/diagnosis.h"

namespace cubinet::loader {
namespace {

Driver driver_of(const cubinet_gpu& gpu) {
  if (gpu.cuda >= 1000) return Driver::from_api_version(gpu.cuda);
  if (gpu.cuda != 0)
    fail(CUBINET_ERROR_INVALID_ARGUMENT, {"`cuda` is not a CUDA level"}, {"write 12.4 as 12040"});
  if (!gpu.driver || *gpu.driver == '\0') return {};
  if (const auto driver = parse_driver(gpu.driver)) return *driver;
  fail(CUBINET_ERROR_INVALID_ARGUMENT, {"`", gpu.driver, "` is not a driver version"},
       {"write it like 550 or 550.54.14"});
}

Device device_of(const cubinet_gpu& gpu) {
  if (gpu.sm < 10)
    fail(CUBINET_ERROR_INVALID_ARGUMENT, {"`sm` is not a compute capability"}, {"write 8.6 as 86"});
  return {gpu.sm, driver_of(gpu), gpu.jit_disabled == 0,
          static_cast<uint32_t>(std::min<uint64_t>(gpu.shared_memory, UINT32_MAX))};
}

// How much of a bundle one GPU runs.
struct Coverage {
  VerdictSum sum;
  size_t unserved = 0;  // modules, declared gaps included

  auto order() const { return std::tuple(sum.any_fails(), unserved, sum.total()); }
};

Coverage coverage_of(const Manifest& manifest, const Device& device) {
  Coverage coverage;
  for (const Module& module : manifest.modules) {
    const std::optional<Verdict> verdict = verdict_of(module, device);
    if (verdict) coverage.sum.add(*verdict);
    if (has_kernels(module) && !may_run(verdict)) ++coverage.unserved;
  }
  return coverage;
}

std::vector<RankedGpu> rank_gpus(const cubinet_bundle& bundle, const Machine& machine) {
  const std::vector<LocalGpu>& gpus = machine.gpus();
  std::vector<Coverage> coverage(gpus.size());
  for (size_t i = 0; i < gpus.size(); ++i)
    coverage[i] = coverage_of(bundle.storage->manifest(), gpus[i].device);

  std::vector<RankedGpu> ranking(gpus.size());
  for (int i = 0; i < std::ssize(gpus); ++i) {
    // Equals keep the driver's order, which is fastest first by default.
    size_t ahead = 0;
    for (int other = 0; other < std::ssize(gpus); ++other)
      if (std::pair(coverage[other].order(), other) < std::pair(coverage[i].order(), i)) ++ahead;
    const Device& device = gpus[i].device;
    RankedGpu& place = ranking[ahead];
    place.gpu = {.struct_size = sizeof place.gpu,
                 .name = gpus[i].name.c_str(),
                 .sm = device.sm,
                 .cuda = machine.driver().cuda,
                 .jit_disabled = device.jit_enabled ? 0 : 1,
                 .shared_memory = device.shared_memory,
                 .multiprocessors = gpus[i].multiprocessors};
    place.rank = {sizeof place.rank, i, to_public(coverage[i].sum.total()), &place.gpu};
  }
  return ranking;
}

}  // namespace

// The C API numbers the same list in tens.
cubinet_verdict to_public(Verdict verdict) {
  return static_cast<cubinet_verdict>(10 * (1 + static_cast<int>(verdict)));
}

Prediction predict(const cubinet_kernel& kernel, const cubinet_gpu& gpu) {
  const Device device = device_of(gpu);
  if (device.driver.stated() && device.driver.cuda_limit < oldest_cuda)
    return {.account = too_old(describe(device.driver))};

  const std::string sm = "sm_" + number(gpu.sm);
  const std::string label = gpu.name ? join({"`", gpu.name, "` (", sm, ")"}) : sm;
  const auto ranked = rank_images(*kernel.module->manifest, kernel.names->symbol, device);
  Diagnosis diagnosis(kernel, label, device);
  for (const Candidate& candidate : ranked) diagnosis.add_judged(candidate);

  const cubinet_verdict verdict = to_public(verdict_of(ranked));
  if (verdict == CUBINET_VERDICT_FAILS) return {.account = diagnosis.failure()};
  return {
      &kernel.choice_of(*ranked[0].kernel), verdict, {CUBINET_OK, diagnosis.success(ranked[0])}};
}

const cubinet_ranked_gpu* ranked_gpu(cubinet_bundle& bundle, size_t rank) {
  const Machine& machine = bundle.machine();
  const std::scoped_lock lock(bundle.mutex);
  if (bundle.ranking.empty()) bundle.ranking = rank_gpus(bundle, machine);
  return rank < bundle.ranking.size() ? &bundle.ranking[rank].rank : nullptr;
}

}  // namespace cubinet::loader
