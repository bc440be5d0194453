#include <algorithm>

#include "cli/commands.h"
#include "cli/plan_options.h"
#include "fleet/plan/plan_report.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

class PlanCommand : public Command {
 public:
  PlanCommand() : Command("plan", "Show what to compile for a fleet, and why") {}

  void declare(Options& options) override {
    options.text("CONFIG", "FILE", config_, "A cubinet.toml, to plan each module and variant");
    plan_.declare(options);
    options.choice("--format", format_, {"table", "nvcc", "cmake", "torch"},
                   "A table with reasons, or one line for another tool");
    options.json();
    options.example(
        "cubinet plan --gpu A100@580 --gpu 'RTX 4090' --gpu H100\n"
        "nvcc $(cubinet plan --fleet fleet.toml --format nvcc) -c kernel.cu\n"
        "cubinet plan cubinet.toml");
  }

  Exit run() override {
    if (format_ != "table" && (wants_json || !config_.empty()))
      throw Error({.code = code::usage,
                   .problem = "`--format " + format_ + "` cannot be combined with " +
                              (wants_json ? "`--json`" : "a cubinet.toml, whose variants differ"),
                   .helps = {"for one list, give only a fleet and `--format`"}});
    if (config_.empty() && (plan_.lower_ptx || !plan_.storage.empty()))
      throw Error({.code = code::usage,
                   .problem = "`--storage` and `--lower-ptx` are for bundles: nvcc has neither",
                   .helps = {"give a cubinet.toml, or leave them out"}});
    if (!config_.empty()) {
      const fleet::BundleConfig config = plan_.config_from_file(config_);
      const toolkit::Toolkit toolkit = plan_.toolkit();
      show(fleet::plan_bundle(config, toolkit), toolkit);
    } else {
      const fleet::Fleet fleet = plan_.fleet.require();
      const toolkit::Toolkit toolkit = plan_.toolkit();
      const fleet::Plan plan = fleet::make_plan(fleet, toolkit, plan_.policy());
      if (format_ == "table")
        show(plan, toolkit);
      else
        show_line(plan);
    }
    return Exit::fine;
  }

 private:
  template <typename AnyPlan>
  void show(const AnyPlan& plan, const toolkit::Toolkit& toolkit) const {
    std::ranges::for_each(plan.diagnostics, report);
    if (wants_json)
      fleet::print_plan_json(plan, toolkit);
    else
      print(fleet::render_plan(plan, toolkit));
  }

  void show_line(const fleet::Plan& plan) const {
    std::ranges::for_each(plan.diagnostics, report);
    const std::vector<Target> targets = fleet::targets_of(plan.targets);
    if (format_ == "nvcc") {
      print(join(fleet::gencode_flags(targets), " ") + '\n');
    } else if (format_ == "cmake") {
      std::ranges::for_each(fleet::cmake_caveats(targets), report);
      print(fleet::cmake_architectures(targets) + '\n');
    } else {
      std::ranges::for_each(fleet::torch_caveats(targets), report);
      print(fleet::torch_architectures(targets) + '\n');
    }
  }

  std::string config_;
  std::string format_ = "table";
  PlanOptions plan_;
};

}  // namespace

std::unique_ptr<Command> make_plan_command() { return std::make_unique<PlanCommand>(); }

}  // namespace cubinet::cli
