#include "diagnose/machine/binaries.h"

#include <algorithm>

#include "audit/judge/check.h"
#include "audit/read/input_diagnostics.h"
#include "audit/read/inputs.h"
#include "diagnose/codes.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

// As the inventory names it.
#ifdef __aarch64__
constexpr std::string_view this_processor = "aarch64";
#elif defined(__powerpc64__)
constexpr std::string_view this_processor = "ppc64le";
#else
constexpr std::string_view this_processor = "x86-64";
#endif

Fit fit_of(const audit::PoolResult& pool) {
  if (pool.judged.verdict == Verdict::unknown) return Fit::unknown;
  return pool.passes ? Fit::yes : Fit::no;
}

}  // namespace

LocalVerdict judge_here(const std::string& path, const MachineInfo& machine) {
  const audit::Inventory inventory = audit::read_inventory(
      {path}, {.detail = machine.pools.empty() ? audit::Detail::outline : audit::Detail::verdicts,
               .devices = audit::devices_of(machine.pools)});
  audit::require_cuda_code(inventory);
  LocalVerdict local{path};
  if (machine.pools.empty()) {
    // A driver that is too old for the loader to list its GPUs may still run older programs.
    if (machine.driver.problem->code == code::old_driver) local.runs = Fit::unknown;
    return local;
  }

  audit::CheckPolicy policy;
  if (!machine.driver.gpus[0].device.jit_enabled) policy.allowed.erase(Verdict::jit);
  const audit::CheckResult result = audit::check(inventory, machine.pools, policy);
  local.diagnostics = transformed(result.findings, &audit::Finding::diagnostic);
  if (result.status == Exit::bad_input) throw Error(local.diagnostics);
  local.runs = Fit::yes;
  for (const audit::PoolResult& pool : result.pools) {
    local.verdicts.push_back(pool.judged.verdict);
    local.runs = std::max(local.runs, fit_of(pool));
  }
  // The verdicts count on machine code, which the driver will then ignore.
  if (variable_forcing_jit()) local.runs = std::max(local.runs, Fit::unknown);

  const auto is_foreign = [](const audit::FoundFile& file) {
    return !file.machine.empty() && file.machine != this_processor;
  };
  if (std::ranges::all_of(inventory.files, is_foreign)) {
    local.runs = Fit::no;
    local.diagnostics.push_back(
        {.code = code::other_processor,
         .problem = fmt::format("`{}` is built for {}, and this machine is {}", path,
                                inventory.files[0].machine, this_processor),
         .helps = {fmt::format("use the build for {}", this_processor)}});
  }
  return local;
}

}  // namespace cubinet::diagnose
