#include "audit/report/inspect.h"

#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

class InspectCommand : public Command {
 public:
  InspectCommand() : Command("inspect", "Show the device code in binaries, packages or folders") {}

  void declare(Options& options) override {
    options.list("FILE", "", inputs_, "A binary, an archive of any kind, or a folder",
                 Options::Need::required);
    options.flag("--modules", view_.modules, "List every module with its images");
    options.flag("--kernels", view_.kernels, "List every kernel with its resources");
    options.number("--largest", view_.largest, "List the kernels with the most code");
    options.text("--match", "TEXT", view_.match, "List only kernels with this in their name");
    input_.declare(options);
    options.json();
    options.example("cubinet inspect dist/attn-1.4.0.whl\ncubinet inspect libattn.so --largest 10");
  }

  Exit run() override {
    if (!view_.match.empty() && view_.largest == 0) view_.kernels = true;
    const bool needs_kernels = view_.kernels || view_.largest != 0;
    const audit::Inventory inventory = audit::read_inventory(
        inputs_, input_.resolve(needs_kernels ? audit::Detail::resources : audit::Detail::outline));
    audit::require_cuda_code(inventory);
    if (wants_json)
      print_json(audit::inspect_json(inventory, view_));
    else
      print(audit::inspect_text(inventory, view_, wants_colour(Stream::output)));
    for (const Diagnostic& diagnostic : audit::inspect_diagnostics(inventory)) report(diagnostic);
    return inventory.has_fatal_flaw() ? Exit::bad_input : Exit::fine;
  }

 private:
  std::vector<std::string> inputs_;
  audit::InspectOptions view_;
  InputOptions input_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace cubinet::cli
