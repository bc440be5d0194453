#include "audit/report/inspect.h"

#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/terminal.h"

namespace cubinet::cli {

Exit run_inspect(CommandLine& line) {
  Strings inputs;
  audit::InspectOptions view;
  InputOptions input;
  line.list("FILE", "", inputs, "A binary, an archive of any kind, or a folder", Need::required);
  line.flag("--modules", view.modules, "List every module with its images");
  line.flag("--kernels", view.kernels, "List every kernel with its resources");
  line.number("--largest", view.largest, "List the kernels with the most code");
  line.text("--match", "TEXT", view.match, "List only kernels with this in their name");
  input.declare(line);
  line.offer_json();
  line.parse("cubinet inspect dist/attn-1.4.0.whl\ncubinet inspect libattn.so --largest 10");

  if (!view.match.empty() && view.largest == 0) view.kernels = true;
  const bool needs_kernels = view.kernels || view.largest != 0;
  const audit::Inventory inventory = audit::read_inventory(
      inputs, input.resolve(needs_kernels ? audit::Detail::resources : audit::Detail::outline));
  audit::require_cuda_code(inventory);
  if (line.wants_json())
    print_json(audit::inspect_json(inventory, view));
  else
    print(audit::inspect_text(inventory, view, wants_colour(Stream::output)));
  report_all(audit::inspect_diagnostics(inventory));
  return inventory.has_fatal_flaw() ? Exit::bad_input : Exit::fine;
}

}  // namespace cubinet::cli
