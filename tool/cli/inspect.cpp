#include "audit/report/inspect.h"

#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "audit/report/unused_code.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/terminal.h"

namespace cubinet::cli {

Exit run_inspect(CommandLine& line) {
  Strings inputs;
  audit::InspectOptions view;
  InputOptions input;
  FleetOptions fleet;
  line.list("FILE", "", inputs, "A binary, an archive of any kind, or a folder", Need::required);
  line.flag("--modules", view.modules, "List every module with its images");
  line.flag("--kernels", view.kernels, "List every kernel with its resources");
  line.number("--largest", view.largest, "List the kernels with the most code");
  line.text("--match", "TEXT", view.match, "List only kernels with this in their name");
  fleet.declare(line);
  input.declare(line);
  line.offer_json();
  line.parse(
      "cubinet inspect dist/attn-1.4.0.whl\ncubinet inspect libattn.so --largest 10\n"
      "cubinet inspect .venv --fleet fleet.toml    # what `prune` would drop");

  const std::optional<fleet::Fleet> given = fleet.resolve();
  if (given) report_all(given->diagnostics);
  if (!view.match.empty() && view.largest == 0) view.kernels = true;
  const bool needs_kernels = view.kernels || view.largest != 0;
  const audit::Inventory inventory = audit::read_inventory(
      inputs, input.resolve(needs_kernels ? audit::Detail::resources : audit::Detail::outline));
  audit::require_cuda_code(inventory);
  const auto unused = [&] { return audit::unused_by_package(inventory, *given, false); };
  if (line.wants_json()) {
    Json json = audit::inspect_json(inventory, view);
    if (given) json["unused"] = audit::unused_json(unused());
    print_json(json);
  } else {
    const bool colour = wants_colour(Stream::output);
    print(audit::inspect_text(inventory, view, colour));
    if (given) print('\n' + audit::unused_text(unused(), colour));
  }
  report_all(audit::inspect_diagnostics(inventory));
  return inventory.has_fatal_flaw() ? Exit::bad_input : Exit::fine;
}

}  // namespace cubinet::cli
