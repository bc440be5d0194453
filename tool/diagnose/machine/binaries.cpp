#include "diagnose/machine/binaries.h"

#include <fmt/core.h>

#include <algorithm>

#include "audit/judge/check.h"
#include "audit/read/inputs.h"
#include "audit/report/inventory_report.h"

namespace cubinet {
namespace {

// As the inventory names it.
#ifdef __aarch64__
constexpr std::string_view this_processor = "aarch64";
#elif defined(__powerpc64__)
constexpr std::string_view this_processor = "ppc64le";
#else
constexpr std::string_view this_processor = "x86-64";
#endif

Fit fit_of(const PoolResult& pool) {
  if (pool.judged.verdict == Verdict::unknown) return Fit::unknown;
  return pool.passes ? Fit::yes : Fit::no;
}

}  // namespace

LocalVerdict judge_here(const std::string& path, const Examination& machine) {
  const Inventory inventory =
      scan({path}, {.detail = machine.pools.empty() ? Detail::outline : Detail::verdicts,
                    .devices = devices_of(machine.pools)});
  require_cuda_code(inventory);
  LocalVerdict local{path};
  if (machine.pools.empty()) {
    // A driver that is too old for the loader to list its GPUs may still run older programs.
    if (machine.driver.problem->code == Code::old_driver) local.runs = Fit::unknown;
    return local;
  }

  CheckPolicy policy;
  if (!machine.driver.gpus[0].device.jit_enabled) policy.allowed.erase(Verdict::jit);
  const CheckResult result = check(inventory, machine.pools, policy);
  for (const Finding& finding : result.findings) local.diagnostics.push_back(finding.diagnostic);
  if (result.status == Exit::bad_input) throw Error(local.diagnostics);
  local.runs = Fit::yes;
  for (const PoolResult& pool : result.pools) {
    local.verdicts.push_back(pool.judged.verdict);
    local.runs = std::max(local.runs, fit_of(pool));
  }
  // The verdicts count on machine code, which the driver will then ignore.
  if (variable_forcing_jit()) local.runs = std::max(local.runs, Fit::unknown);

  const auto is_foreign = [](const FoundFile& file) {
    return !file.machine.empty() && file.machine != this_processor;
  };
  if (std::ranges::all_of(inventory.files, is_foreign)) {
    local.runs = Fit::no;
    local.diagnostics.push_back(
        {.code = Code::other_processor,
         .problem = fmt::format("`{}` is built for {}, and this machine is {}", path,
                                inventory.files[0].machine, this_processor),
         .helps = {fmt::format("use the build for {}", this_processor)}});
  }
  return local;
}

}  // namespace cubinet
