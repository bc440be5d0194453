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

struct Standing {
  cubinet_verdict verdict = CUBINET_VERDICT_NATIVE;
  size_t unserved = 0;  // modules, declared gaps included

  auto order() const { return std::tuple(verdict >= CUBINET_VERDICT_PARTIAL, unserved, verdict); }
};

Standing standing_of(const cubinet_bundle& bundle, const Device& device) {
  Standing standing;
  bool any_served = false;
  const OpenModule* previous = nullptr;
  // Going by kernels leaves out the modules that have none.
  for (const auto& kernel : bundle.kernels) {
    if (std::exchange(previous, kernel->module) == kernel->module) continue;
    const Module& module = *kernel->module->manifest;
    const cubinet_verdict verdict = verdict_of(rank_images(module, device));
    if (verdict == CUBINET_VERDICT_FAILS) {
      ++standing.unserved;
      if (is_declared_gap(module, device.sm)) continue;
    } else {
      any_served = true;
    }
    standing.verdict = std::max(standing.verdict, verdict);
  }
  if (standing.verdict == CUBINET_VERDICT_FAILS && any_served)
    standing.verdict = CUBINET_VERDICT_PARTIAL;
  return standing;
}

std::vector<RankedGpu> rank_gpus(const cubinet_bundle& bundle, const Machine& machine) {
  const std::vector<LocalGpu>& gpus = machine.gpus();
  std::vector<Standing> standings(gpus.size());
  for (size_t i = 0; i < gpus.size(); ++i) standings[i] = standing_of(bundle, gpus[i].device);

  std::vector<RankedGpu> ranking(gpus.size());
  for (int i = 0; i < std::ssize(gpus); ++i) {
    // Equals keep the driver's order, which is fastest first by default.
    size_t ahead = 0;
    for (int other = 0; other < std::ssize(gpus); ++other)
      if (std::pair(standings[other].order(), other) < std::pair(standings[i].order(), i)) ++ahead;
    const Device& device = gpus[i].device;
    RankedGpu& place = ranking[ahead];
    place.gpu = {.struct_size = sizeof place.gpu,
                 .name = gpus[i].name.c_str(),
                 .sm = device.sm,
                 .cuda = machine.driver().cuda,
                 .jit_disabled = device.jit_enabled ? 0 : 1,
                 .shared_memory = device.shared_memory};
    place.rank = {sizeof place.rank, i, standings[i].verdict, &place.gpu};
  }
  return ranking;
}

}  // namespace

cubinet_verdict verdict_of(const std::vector<Candidate>& ranked) {
  if (ranked.empty() || ranked[0].judgement.fit == Fit::no) return CUBINET_VERDICT_FAILS;
  if (ranked[0].judgement.fit == Fit::unknown) return CUBINET_VERDICT_UNKNOWN;
  const bool is_ptx = ranked[0].image->traits.target.kind == ImageKind::ptx;
  return is_ptx ? CUBINET_VERDICT_JIT : CUBINET_VERDICT_NATIVE;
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

  const cubinet_verdict verdict = verdict_of(ranked);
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
