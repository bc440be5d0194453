#include "audit/report/results.h"

#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

class DiffCommand : public Command {
 public:
  DiffCommand() : Command("diff", "Name the GPUs and drivers that a new release loses or gains") {}

  void declare(Options& options) override {
    options.text("OLD", "", old_, "The earlier binary, archive or folder", Options::Need::required);
    options.text("NEW", "", new_, "The later one", Options::Need::required);
    judging_.declare(options);
    input_.declare(options);
    options.json();
    options.example(
        "cubinet diff attn-1.3.0.whl attn-1.4.0.whl\ncubinet diff old.so new.so --fleet fleet.toml "
        "--allow jit");
  }

  Exit run() override {
    const std::set<Verdict> allowed = parse_verdicts(judging_.allowed, "--allow");
    std::vector<fleet::Pool> pools = judging_.pools();
    if (pools.empty()) pools = audit::pool_for_each_generation();
    // Every generation, so that both sides list the same kernels whichever pools they serve.
    std::vector<Device> devices = audit::devices_of(audit::pool_for_each_generation());
    for (const Device& device : audit::devices_of(pools)) devices.push_back(device);
    const audit::ReadOptions options = input_.resolve(audit::Detail::verdicts, devices);
    const audit::Inventory before = audit::read_inventory({old_}, options);
    audit::require_cuda_code(before);
    const audit::Inventory after = audit::read_inventory({new_}, options);
    audit::require_cuda_code(after);

    const audit::DiffResult result = audit::diff(before, after, pools, allowed, judging_.guards());
    if (wants_json)
      print_json(audit::diff_json(result));
    else
      print(audit::diff_text(result, wants_colour(Stream::output)));
    for (const Diagnostic& diagnostic : result.diagnostics)
      if (audit::is_fatal(diagnostic.code)) report(diagnostic);
    return result.status;
  }

 private:
  std::string old_;
  std::string new_;
  JudgingOptions judging_;
  InputOptions input_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace cubinet::cli
