#include "audit/report/results.h"

#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/terminal.h"

namespace cubinet::cli {

Exit run_diff(CommandLine& line) {
  std::string old_path;
  std::string new_path;
  JudgingOptions judging;
  InputOptions input;
  line.text("OLD", "", old_path, "The earlier binary, archive or folder", Need::required);
  line.text("NEW", "", new_path, "The later one", Need::required);
  judging.declare(line);
  input.declare(line);
  line.offer_json();
  line.parse(
      "cubinet diff attn-1.3.0.whl attn-1.4.0.whl\ncubinet diff old.so new.so --fleet fleet.toml "
      "--allow jit");

  const std::set<Verdict> allowed = parse_verdicts(judging.allowed, "--allow");
  std::vector<fleet::Pool> pools = judging.pools();
  if (pools.empty()) pools = audit::pool_for_each_generation();
  // Every generation, so that both sides list the same kernels whichever pools they serve.
  std::vector<Device> devices = audit::devices_of(audit::pool_for_each_generation());
  for (const Device& device : audit::devices_of(pools)) devices.push_back(device);
  const audit::ReadOptions options = input.resolve(audit::Detail::verdicts, devices);
  const audit::Inventory before = audit::read_inventory({old_path}, options);
  audit::require_cuda_code(before);
  const audit::Inventory after = audit::read_inventory({new_path}, options);
  audit::require_cuda_code(after);

  const audit::DiffResult result = audit::diff(before, after, pools, allowed, judging.guards());
  if (line.wants_json())
    print_json(audit::diff_json(result));
  else
    print(audit::diff_text(result, wants_colour(Stream::output)));
  for (const Diagnostic& diagnostic : result.diagnostics)
    if (audit::is_fatal(diagnostic.code)) report(diagnostic);
  return result.status;
}

}  // namespace cubinet::cli
