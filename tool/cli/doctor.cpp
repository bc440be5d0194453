#include <algorithm>

#include "cli/commands.h"
#include "diagnose/machine/doctor_report.h"
#include "fleet/codes.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

class DoctorCommand : public Command {
 public:
  DoctorCommand() : Command("doctor", "Examine this machine, and say whether binaries run on it") {}

  void declare(Options& options) override {
    options.list("FILE", "", inputs_, "A binary, an archive of any kind, or a folder");
    options.text("--write-fleet", "FILE", fleet_,
                 "Write this machine as a fleet file; `-` prints it alone");
    options.text("--nvcc", "PATH", nvcc_, "The default toolkit (default: CUDACXX, then PATH)");
    options.number("--timeout", timeout_, "Seconds to wait for the driver (default: 20)");
    options.json();
    options.example(
        "cubinet doctor\n"
        "cubinet doctor build/app .venv\n"
        "cubinet doctor --write-fleet fleet.toml");
  }

  Exit run() override {
    if (fleet_ == "-" && (wants_json || !inputs_.empty()))
      throw Error({.code = code::usage,
                   .problem = "only one report can go to standard output",
                   .helps = {"give `--write-fleet` a file name"}});
    const diagnose::MachineInfo machine =
        diagnose::examine_machine(nvcc_.empty() ? std::nullopt : std::optional<fs::path>(nvcc_),
                                  std::chrono::seconds(timeout_));
    std::vector<Diagnostic> diagnostics = machine.diagnostics;
    std::vector<diagnose::LocalVerdict> files;
    for (const std::string& input : inputs_) {
      files.push_back(diagnose::judge_here(input, machine));
      std::ranges::copy(files.back().diagnostics, std::back_inserter(diagnostics));
    }
    if (!fleet_.empty()) write_fleet(machine, diagnostics);

    if (wants_json)
      diagnose::print_doctor_json(machine, files, diagnostics);
    else if (fleet_ != "-")
      print(diagnose::machine_text(machine) +
            (files.empty() ? "" : '\n' + diagnose::verdicts_text(machine, files)));
    std::ranges::for_each(diagnostics, report);
    return succeeded(machine, files) ? Exit::fine : Exit::finding;
  }

 private:
  void write_fleet(const diagnose::MachineInfo& machine,
                   std::vector<Diagnostic>& diagnostics) const {
    if (machine.pools.empty())
      diagnostics.push_back({.code = code::no_fleet,
                             .problem = "no fleet was written, because no GPU was seen",
                             .helps = {"run this on a machine of the fleet"}});
    else if (fleet_ == "-")
      print(fleet::to_toml(machine.pools));
    else
      write_file(fleet_, fleet::to_toml(machine.pools));
  }

  // A question about files or a fleet is not failed by a toolkit that it does not need.
  bool succeeded(const diagnose::MachineInfo& machine,
                 const std::vector<diagnose::LocalVerdict>& files) const {
    if (fleet_.empty() && files.empty())
      return std::ranges::count(machine.diagnostics, Severity::error, &Diagnostic::severity) == 0;
    return !machine.pools.empty() &&
           std::ranges::all_of(files, [](auto& file) { return file.runs == Fit::yes; });
  }

  std::vector<std::string> inputs_;
  std::string fleet_;
  std::string nvcc_;
  size_t timeout_ = 20;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace cubinet::cli
