
#include "cli/commands.h"
#include "cli/plan_options.h"
#include "fleet/plan/plan_report.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

template <typename AnyPlan>
void show(const AnyPlan& plan, const toolkit::Toolkit& toolkit, bool as_json) {
  report_all(plan.diagnostics);
  if (as_json)
    fleet::print_plan_json(plan, toolkit);
  else
    print(fleet::render_plan(plan, toolkit));
}

void show_line(const fleet::Plan& plan, const std::string& format) {
  report_all(plan.diagnostics);
  const std::vector<Target> targets = fleet::targets_of(plan.targets);
  if (format == "nvcc") {
    print(join(fleet::gencode_flags(targets), " ") + '\n');
  } else if (format == "cmake") {
    report_all(fleet::cmake_caveats(targets));
    print(fleet::cmake_architectures(targets) + '\n');
  } else {
    report_all(fleet::torch_caveats(targets));
    print(fleet::torch_architectures(targets) + '\n');
  }
}

}  // namespace

Exit run_plan(CommandLine& line) {
  std::string file;
  std::string format = "table";
  PlanOptions options;
  line.text("CONFIG", "FILE", file, "A cubinet.toml, to plan each module and variant");
  options.declare(line);
  line.choice("--format", format, {"table", "nvcc", "cmake", "torch"},
              "A table with reasons, or one line for another tool");
  line.offer_json();
  line.parse(
      "cubinet plan --gpu A100@580 --gpu 'RTX 4090' --gpu H100\n"
      "nvcc $(cubinet plan --fleet fleet.toml --format nvcc) -c kernel.cu\n"
      "cubinet plan cubinet.toml");

  if (format != "table" && (line.wants_json() || !file.empty()))
    misuse("`--format " + format + "` cannot be combined with " +
               (line.wants_json() ? "`--json`" : "a cubinet.toml, whose variants differ"),
           "for one list, give only a fleet and `--format`");
  if (file.empty() && (options.lower_ptx || !options.storage.empty()))
    misuse("`--storage` and `--lower-ptx` are for bundles: nvcc has neither",
           "give a cubinet.toml, or leave them out");
  if (!file.empty()) {
    const fleet::BundleConfig config = options.config_from_file(file);
    const toolkit::Toolkit toolkit = options.toolkit_for(config);
    show(fleet::plan_bundle(config, toolkit), toolkit, line.wants_json());
  } else {
    const fleet::Fleet fleet = options.fleet.require();
    const toolkit::Toolkit toolkit = options.toolkit();
    const fleet::Plan plan = fleet::make_plan(fleet, toolkit, options.policy());
    if (format == "table")
      show(plan, toolkit, line.wants_json());
    else
      show_line(plan, format);
  }
  return Exit::fine;
}

}  // namespace cubinet::cli
