#include <fmt/core.h>

#include <algorithm>

#include "audit/place/place_report.h"
#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "fleet/pool_fields.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

std::string summary_of_place() {
  std::vector<std::string> names;
  for (const audit::Scheduler& scheduler : audit::schedulers()) names.emplace_back(scheduler.name);
  return fmt::format("Tell {} which pools a job's binaries run on", join(names, " or "));
}

class PlaceCommand : public Command {
 public:
  PlaceCommand() : Command("place", summary_of_place()) {}

  void declare(Options& options) override {
    options.list("FILE", "", inputs_, "A binary, an archive of any kind, or a folder",
                 Options::Need::required);
    judging_.declare_policy(options);
    options.text("--memory", "SIZE", memory_, "What the job needs of one GPU, such as 30GiB");
    input_.declare(options);
    declare_format(options);
    options.flag("--prefer", output_.prefer,
                 "With `--format slurm`, add --prefer (Slurm 22.05 or later)");
    options.json();
    options.example(
        "kubectl get nodes -o json > nodes.json\n"
        "cubinet place app --fleet nodes.json --memory 30GiB --format kubernetes\n"
        "c=$(cubinet place app --fleet fleet.toml --format constraint) && sbatch -C \"$c\" job.sh");
  }

  Exit run() override {
    if (output_.prefer && output_.format != "slurm")
      throw Error({.code = code::usage,
                   .problem = "`--prefer` needs `--format slurm`",
                   .helps = {"a node affinity, the table and JSON have preferences without it"}});
    const audit::CheckPolicy policy = read_policy();
    const std::optional<uint64_t> memory = read_memory();
    const fleet::Fleet fleet = judging_.fleet.require();
    const audit::Inventory inventory = audit::read_inventory(
        inputs_, input_.resolve(audit::Detail::verdicts, audit::devices_to_place(fleet.pools)));
    audit::require_cuda_code(inventory);

    audit::Placement placement = audit::place(inventory, fleet.pools, policy, memory);
    placement.diagnostics.insert(placement.diagnostics.begin(), fleet.diagnostics.begin(),
                                 fleet.diagnostics.end());
    const audit::PlaceReport result = audit::report_placement(placement, output_);
    std::ranges::for_each(result.diagnostics, report);
    if (wants_json)
      print_json(result.json);
    else if (result.status == Exit::fine)
      print(result.text);
    return result.status;
  }

 private:
  void declare_format(Options& options) {
    std::vector<std::string> names{std::string(audit::table_format)};
    std::vector<std::string> helps{"A table"};
    for (const audit::Scheduler& scheduler : audit::schedulers()) {
      for (const auto& format : scheduler.formats) {
        names.emplace_back(format.name);
        helps.emplace_back(format.help);
      }
    }
    helps.back().insert(0, "or ");
    options.choice("--format", output_.format, names, join(helps, ", "));
  }

  audit::CheckPolicy read_policy() const {
    audit::CheckPolicy policy = judging_.policy();
    for (const Verdict verdict : {Verdict::unknown, Verdict::fails})
      if (policy.allowed.contains(verdict))
        throw Error({.code = code::usage,
                     .problem = fmt::format("a job is never placed where the verdict is `{}`",
                                            to_string(verdict)),
                     .helps = {"`--allow` takes partial or stub here"}});
    if (policy.tracks_baseline) policy.baseline = audit::Baseline::read(judging_.baseline);
    return policy;
  }

  std::optional<uint64_t> read_memory() const {
    if (memory_.empty()) return std::nullopt;
    if (const auto memory = fleet::parse_memory_mib(memory_)) return memory;
    throw Error({.code = code::usage,
                 .problem = fmt::format("`--memory` does not take `{}`", memory_),
                 .helps = {"give 512 MiB or more, as a whole number and a unit: `30GiB`"}});
  }

  std::vector<std::string> inputs_;
  PolicyOptions judging_;
  InputOptions input_;
  std::string memory_;
  audit::PlaceOptions output_;
};

}  // namespace

std::unique_ptr<Command> make_place_command() { return std::make_unique<PlaceCommand>(); }

}  // namespace cubinet::cli
