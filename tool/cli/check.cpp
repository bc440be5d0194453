#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "audit/report/results.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "cli/report_options.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

struct CheckOptions {
  Strings inputs;
  JudgingOptions judging;
  InputOptions input;
  ReportOptions reports;
  Strings native;
  std::string new_baseline;
  bool post_link = false;

  audit::CheckPolicy read_policy(const std::vector<fleet::Pool>& pools) const {
    audit::CheckPolicy policy = judging.policy(pools);
    policy.post_link = post_link;
    policy.no_fleet = pools.empty();
    if (!native.empty())
      for (const fleet::Pool& pool : fleet::parse_gpus(native).pools)
        policy.native_sms.insert(pool.sm);
    if (!new_baseline.empty())
      policy.tracks_baseline = true;
    else if (policy.tracks_baseline)
      policy.baseline = audit::Baseline::read(judging.baseline);
    return policy;
  }
};

}  // namespace

Exit run_check(CommandLine& line) {
  CheckOptions options;
  line.list("FILE", "", options.inputs,
            "A binary, an archive of any kind, a folder, or `-` for standard input",
            Need::required);
  options.judging.declare(line);
  line.list("--native", "GPU", options.native, "Deny `jit` on this kind of GPU alone");
  line.text("--write-baseline", "FILE", options.new_baseline,
            "Accept every present finding, in this file");
  line.flag("--post-link", options.post_link,
            "For a build step: report only a failure, and pass a file without CUDA code");
  options.input.declare(line);
  options.reports.declare(line);
  line.parse(
      "cubinet check dist/attn-1.4.0.whl --gpu A100@535 --gpu H100\n"
      "cubinet check .venv --fleet fleet.toml --html gpu-report.html");

  options.reports.require_one_printed(line);
  std::vector<fleet::Pool> pools = options.judging.pools();
  audit::CheckPolicy policy = options.read_policy(pools);
  if (policy.no_fleet) pools = audit::pool_for_each_generation();

  const audit::Inventory inventory = audit::read_inventory(
      options.inputs, options.input.resolve(audit::Detail::verdicts, audit::devices_of(pools)));
  if (options.post_link && !inventory.may_have_device_code()) return Exit::fine;
  // Host code alone cannot pass, but it can fail.
  if (inventory.may_have_device_code() ||
      audit::check(inventory, pools, policy).status == Exit::fine)
    audit::require_cuda_code(inventory);
  options.reports.refuse_to_overwrite(options.inputs, {&inventory}, options.judging,
                                      options.new_baseline);
  if (!options.new_baseline.empty() && !inventory.has_fatal_flaw()) {
    policy.baseline = audit::check(inventory, pools, policy).to_accept;
    write_file(options.new_baseline, policy.baseline.text());
  }
  const audit::CheckResult result = audit::check(inventory, pools, policy);
  if (options.post_link && result.status == Exit::fine) return result.status;
  options.reports.write(audit::check_report(result, options.reports.length()), line);
  if (line.wants_json()) print_json(audit::check_json(result, options.reports.length()));
  if (options.post_link && result.status == Exit::finding)
    print_error(
        "help: under cubinet_target, declare a file's needs with cubinet_sources(... REQUIRES), "
        "or pass a finding with ACCEPT <kernel>, ALLOW <verdict> or BASELINE <file>\n");
  return result.status;
}

}  // namespace cubinet::cli
