#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "audit/place/place_report.h"
#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "fleet/pool_fields.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

class PlaceCommand : public Command {
 public:
  PlaceCommand()
      : Command("place", "Tell Kubernetes or Slurm which pools a job's binaries run on") {}

  void declare(Options& options) override {
    options.list("FILE", "", inputs_, "A binary, an archive of any kind, or a folder",
                 Options::Need::required);
    judging_.declare_policy(options);
    options.text("--memory", "SIZE", memory_, "What the job needs of one GPU, such as 30GiB");
    input_.declare(options);
    options.choice("--format", format_, {"table", "kubernetes", "slurm", "constraint"},
                   "A table, a pod's affinity, sbatch's options, or its bare constraint");
    options.flag("--prefer", prefer_, "With `--format slurm`, add --prefer (Slurm 22.05 or later)");
    options.json();
    options.example(
        "kubectl get nodes -o json > nodes.json\n"
        "cubinet place app --fleet nodes.json --memory 30GiB --format kubernetes\n"
        "c=$(cubinet place app --fleet fleet.toml --format constraint) && sbatch -C \"$c\" job.sh");
  }

  Exit run() override {
    if (prefer_ && format_ != "slurm")
      throw Error({.code = code::usage,
                   .problem = "`--prefer` needs `--format slurm`",
                   .helps = {"a node affinity, the table and JSON have preferences without it"}});
    const audit::CheckPolicy policy = read_policy();
    const std::optional<uint64_t> memory = read_memory();
    const fleet::Fleet fleet = judging_.fleet.require();
    const audit::Inventory inventory = audit::read_inventory(
        inputs_, input_.resolve(audit::Detail::verdicts, audit::devices_to_place(fleet.pools)));
    audit::require_cuda_code(inventory);

    audit::PlaceReport result(audit::place(inventory, fleet.pools, policy, memory), scheduler());
    result.diagnostics.insert(result.diagnostics.begin(), fleet.diagnostics.begin(),
                              fleet.diagnostics.end());
    std::ranges::for_each(result.diagnostics, report);
    if (wants_json)
      print_json(result.json());
    else if (result.status() == Exit::fine)
      print(text_of(result));
    return result.status();
  }

 private:
  audit::Scheduler scheduler() const {
    if (format_ == "table") return audit::Scheduler::any;
    return format_ == "kubernetes" ? audit::Scheduler::kubernetes : audit::Scheduler::slurm;
  }

  std::string text_of(const audit::PlaceReport& result) const {
    if (format_ == "table") return result.table();
    if (format_ == "kubernetes") return audit::to_yaml(*result.kubernetes);
    return (format_ == "slurm" ? result.slurm_options(prefer_) : result.slurm->required) + '\n';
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
  std::string format_ = "table";
  bool prefer_ = false;
};

}  // namespace

std::unique_ptr<Command> make_place_command() { return std::make_unique<PlaceCommand>(); }

}  // namespace cubinet::cli
