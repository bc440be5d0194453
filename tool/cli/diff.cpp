#include "audit/report/results.h"

#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "cli/report_options.h"

namespace cubinet::cli {

Exit run_diff(CommandLine& line) {
  std::string old_path;
  std::string new_path;
  JudgingOptions judging;
  InputOptions input;
  ReportOptions reports;
  line.text("OLD", "", old_path, "The earlier binary, archive or folder", Need::required);
  line.text("NEW", "", new_path, "The later one", Need::required);
  judging.declare(line);
  input.declare(line);
  reports.declare(line);
  line.parse(
      "cubinet diff attn-1.3.0.whl attn-1.4.0.whl\ncubinet diff old.so new.so --fleet fleet.toml "
      "--allow jit");

  reports.require_one_printed(line);
  if (old_path == audit::standard_input && new_path == old_path)
    misuse("only one release can come from standard input", "save the other to a file");
  std::vector<fleet::Pool> pools = judging.pools();
  audit::CheckPolicy policy = judging.policy(pools);
  if (!parse_verdicts(judging.allowed, "--allow").contains(Verdict::jit))
    policy.allowed.erase(Verdict::jit);
  if (policy.tracks_baseline) policy.baseline = audit::Baseline::read(judging.baseline);
  if (pools.empty()) pools = audit::pool_for_each_generation();
  // Every generation, so that both sides list the same kernels whichever pools they serve.
  std::vector<Device> devices = audit::devices_of(audit::pool_for_each_generation());
  for (const Device& device : audit::devices_of(pools)) devices.push_back(device);
  const audit::ReadOptions options = input.resolve(audit::Detail::verdicts, devices);
  const audit::Inventory before = audit::read_inventory({old_path}, options);
  audit::require_cuda_code(before);
  const audit::Inventory after = audit::read_inventory({new_path}, options);
  audit::require_cuda_code(after);
  reports.refuse_to_overwrite({old_path, new_path}, {&before, &after}, judging);

  const audit::DiffResult result = audit::diff(before, after, pools, policy);
  reports.write(audit::diff_report(result, reports.length()), line);
  if (line.wants_json()) print_json(audit::diff_json(result));
  return result.status;
}

}  // namespace cubinet::cli
