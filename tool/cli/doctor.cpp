#include <algorithm>

#include "cli/commands.h"
#include "cli/plan_options.h"
#include "diagnose/machine/doctor_report.h"
#include "fleet/codes.h"
#include "util/outputs.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

// A question about files or a fleet is not failed by a toolkit that it does not need.
bool succeeded(const diagnose::MachineInfo& machine,
               const std::vector<diagnose::LocalVerdict>& files, bool asks_for_fleet) {
  if (!asks_for_fleet && files.empty())
    return std::ranges::count(machine.diagnostics, Severity::error, &Diagnostic::severity) == 0;
  return !machine.pools.empty() &&
         std::ranges::all_of(files, [](auto& file) { return file.runs == Fit::yes; });
}

}  // namespace

Exit run_doctor(CommandLine& line) {
  Strings inputs;
  std::string fleet;
  std::string nvcc;
  size_t timeout = 20;
  line.list("FILE", "", inputs, "A binary, an archive of any kind, or a folder");
  line.text("--write-fleet", "FILE", fleet,
            "Write this machine as a fleet file; `-` prints it alone");
  line.text("--nvcc", "PATH", nvcc,
            fmt::format("The default toolkit (default: {})", usual_toolkit_order));
  line.number("--timeout", timeout, "Seconds to wait for the driver (default: 20)");
  line.offer_json();
  line.parse(
      "cubinet doctor\n"
      "cubinet doctor build/app .venv\n"
      "cubinet doctor --write-fleet fleet.toml");

  if (fleet == "-" && (line.wants_json() || !inputs.empty()))
    misuse("only one report can go to standard output", "give `--write-fleet` a file name");
  refuse_to_overwrite({fleet}, {inputs});
  const diagnose::MachineInfo machine = diagnose::examine_machine(
      nvcc.empty() ? std::nullopt : std::optional<fs::path>(nvcc), std::chrono::seconds(timeout));
  std::vector<Diagnostic> diagnostics = machine.diagnostics;
  std::vector<diagnose::LocalVerdict> files;
  for (const std::string& input : inputs) {
    files.push_back(diagnose::judge_here(input, machine));
    std::ranges::copy(files.back().diagnostics, std::back_inserter(diagnostics));
  }
  if (!fleet.empty() && machine.pools.empty())
    diagnostics.push_back({.code = code::no_fleet,
                           .problem = "no fleet was written, because no GPU was seen",
                           .helps = {"run this on a machine of the fleet"}});
  else if (fleet == "-")
    print(to_toml(machine.pools));
  else if (!fleet.empty())
    write_file(fleet, to_toml(machine.pools));

  if (line.wants_json())
    diagnose::print_doctor_json(machine, files, diagnostics);
  else if (fleet != "-")
    print(diagnose::machine_text(machine) +
          (files.empty() ? "" : '\n' + diagnose::verdicts_text(machine, files)));
  report_all(diagnostics);
  return succeeded(machine, files, !fleet.empty()) ? Exit::fine : Exit::finding;
}

}  // namespace cubinet::cli
