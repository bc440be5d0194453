
#include "audit/place/place_report.h"
#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "fleet/pool_fields.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

struct PlaceArguments {
  Strings inputs;
  JudgingOptions judging;
  InputOptions input;
  std::string memory;
  audit::PlaceOptions output;

  void declare_format(CommandLine& line) {
    Strings names{std::string(audit::table_format)};
    Strings helps{"A table"};
    for (const audit::Scheduler& scheduler : audit::schedulers()) {
      for (const auto& format : scheduler.formats) {
        names.emplace_back(format.name);
        helps.emplace_back(format.help);
      }
    }
    helps.back().insert(0, "or ");
    line.choice("--format", output.format, names, join(helps, ", "));
  }

  audit::CheckPolicy read_policy(const fleet::Fleet& fleet) const {
    audit::CheckPolicy policy = judging.policy(fleet.pools);
    for (const Verdict verdict : {Verdict::unknown, Verdict::fails})
      if (policy.allowed.contains(verdict))
        misuse(fmt::format("a job is never placed where the verdict is `{}`", verdict),
               "`--allow` takes partial or stub here");
    if (policy.tracks_baseline) policy.baseline = audit::Baseline::read(judging.baseline);
    return policy;
  }

  std::optional<uint64_t> read_memory() const {
    if (memory.empty()) return std::nullopt;
    if (const auto mib = fleet::parse_memory_mib(memory)) return mib;
    misuse(fmt::format("`--memory` does not take `{}`", memory),
           "give 512 MiB or more, as a whole number and a unit: `30GiB`");
  }
};

}  // namespace

Exit run_place(CommandLine& line) {
  PlaceArguments options;
  line.list("FILE", "", options.inputs, "A binary, an archive of any kind, or a folder",
            Need::required);
  options.judging.declare(line);
  line.text("--memory", "SIZE", options.memory, "What the job needs of one GPU, such as 30GiB");
  options.input.declare(line);
  options.declare_format(line);
  line.flag("--prefer", options.output.prefer,
            "With `--format slurm`, add --prefer (Slurm 22.05 or later)");
  line.offer_json();
  line.parse(
      "kubectl get nodes -o json > nodes.json\n"
      "cubinet place app --fleet nodes.json --memory 30GiB --format kubernetes\n"
      "c=$(cubinet place app --fleet fleet.toml --format constraint) && sbatch -C \"$c\" job.sh");

  if (options.output.prefer && options.output.format != "slurm")
    misuse("`--prefer` needs `--format slurm`",
           "a node affinity, the table and JSON have preferences without it");
  const std::optional<uint64_t> memory = options.read_memory();
  const fleet::Fleet fleet = options.judging.fleet.require();
  const audit::CheckPolicy policy = options.read_policy(fleet);
  const audit::Inventory inventory = audit::read_inventory(
      options.inputs,
      options.input.resolve(audit::Detail::verdicts, audit::devices_to_place(fleet.pools)));
  audit::require_cuda_code(inventory);

  audit::Placement placement = audit::place(inventory, fleet.pools, policy, memory);
  placement.diagnostics.insert(placement.diagnostics.begin(), fleet.diagnostics.begin(),
                               fleet.diagnostics.end());
  const audit::PlaceReport result = audit::report_placement(placement, options.output);
  report_all(result.diagnostics);
  if (line.wants_json())
    print_json(result.json);
  else if (result.status == Exit::fine)
    print(result.text);
  return result.status;
}

}  // namespace cubinet::cli
