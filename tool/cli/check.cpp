#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "audit/read/sniff.h"
#include "audit/read/stream.h"
#include "audit/report/results.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/outputs.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

// As when `--sarif dist/*.whl` takes the first wheel for the report's name.
std::string objection_to_report(const fs::path& path) {
  std::error_code error;
  const bool is_code = fs::is_regular_file(path, error) &&
                       audit::sniff(MappedFile(path).bytes().substr(
                           0, audit::ByteStream::chunk_size)) != audit::Format::other;
  return is_code ? "is code or an archive" : "";
}

class CheckCommand : public Command {
 public:
  CheckCommand()
      : Command("check", "Say whether binaries, packages or folders will run on a fleet") {}

  void declare(Options& options) override {
    options.list("FILE", "", inputs_, "A binary, an archive of any kind, or a folder",
                 Options::Need::required);
    judging_.declare_policy(options);
    options.text("--write-baseline", "FILE", new_baseline_,
                 "Accept every present finding, in this file");
    options.flag("--all", all_, "List every file, finding and kernel");
    options.flag("--post-link", post_link_,
                 "For a build step: report only a failure, and pass a file without CUDA code");
    input_.declare(options);
    options.json();
    options.text("--sarif", "FILE", sarif_, "Also write SARIF; `-` prints it alone");
    options.text("--markdown", "FILE", markdown_,
                 "Also write a Markdown summary; `-` prints it alone");
    options.example(
        "cubinet check dist/attn-1.4.0.whl --gpu A100@535 --gpu H100\n"
        "cubinet check .venv --fleet fleet.toml --deny jit --baseline gpu-baseline.json");
  }

  Exit run() override {
    if ((wants_json && (sarif_ == "-" || markdown_ == "-")) || (sarif_ == "-" && markdown_ == "-"))
      throw Error({.code = code::usage,
                   .problem = "only one report can go to standard output",
                   .helps = {"give `--sarif` or `--markdown` a file name"}});
    audit::CheckPolicy policy = read_policy();
    std::vector<fleet::Pool> pools = judging_.pools();
    policy.no_fleet = pools.empty();
    if (policy.no_fleet) pools = audit::pool_for_each_generation();

    const audit::Inventory inventory = audit::read_inventory(
        inputs_, input_.resolve(audit::Detail::verdicts, audit::devices_of(pools)));
    if (post_link_ && inventory.files.empty()) return Exit::fine;
    audit::require_cuda_code(inventory);
    check_outputs(inventory);
    if (!new_baseline_.empty() && !inventory.has_fatal_flaw()) {
      policy.baseline = audit::check(inventory, pools, policy).to_accept;
      write_file(new_baseline_, policy.baseline.text());
    }
    const audit::CheckResult result = audit::check(inventory, pools, policy);
    if (!post_link_ || result.status != Exit::fine) write_reports(result);
    if (post_link_ && result.status == Exit::finding)
      print_error(
          "help: under cubinet_target, declare a file's needs with cubinet_sources(... REQUIRES), "
          "or pass a finding with ACCEPT <kernel> or ALLOW <verdict>\n");
    return result.status;
  }

 private:
  audit::CheckPolicy read_policy() const {
    audit::CheckPolicy policy = judging_.policy();
    policy.post_link = post_link_;
    if (!new_baseline_.empty())
      policy.tracks_baseline = true;
    else if (policy.tracks_baseline)
      policy.baseline = audit::Baseline::read(judging_.baseline);
    return policy;
  }

  void check_outputs(const audit::Inventory& inventory) const {
    KeptFiles kept{inputs_, objection_to_report};
    kept.inputs.push_back(judging_.fleet.file);
    for (const audit::FoundFile& file : inventory.files) kept.inputs.push_back(file.trail[0]);
    std::vector<std::string> outputs{new_baseline_, sarif_, markdown_};
    std::ranges::replace(outputs, "-", "");
    refuse_to_overwrite(outputs, kept);
    // Only a new baseline may replace the old one.
    refuse_to_overwrite({outputs[1], outputs[2]}, {.inputs = {judging_.baseline}});
  }

  void write_reports(const audit::CheckResult& result) const {
    const audit::Length length = all_ ? audit::Length::complete : audit::Length::brief;
    const auto emit = [](const std::string& path, const std::string& text) {
      if (path == "-")
        print(text);
      else
        write_file(path, text);
    };
    if (!sarif_.empty()) emit(sarif_, to_text(audit::check_sarif(result, CUBINET_VERSION)));
    if (!markdown_.empty()) emit(markdown_, audit::check_markdown(result, length));
    if (wants_json)
      print_json(audit::check_json(result, length));
    else if (sarif_ != "-" && markdown_ != "-")
      print(audit::check_text(result, length, wants_colour(Stream::output)));
    for (const audit::Finding& finding : result.findings)
      if (audit::is_fatal(finding.code)) report(finding.diagnostic);
  }

  std::vector<std::string> inputs_;
  PolicyOptions judging_;
  InputOptions input_;
  std::string new_baseline_;
  std::string sarif_;
  std::string markdown_;
  bool all_ = false;
  bool post_link_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace cubinet::cli
