
#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "audit/read/sniff.h"
#include "audit/read/stream.h"
#include "audit/report/results.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/outputs.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

// As when `--sarif dist/*.whl` takes the first wheel for the report's name.
std::string objection_to_report(const fs::path& path) {
  const bool is_code =
      is_file(path) && audit::sniff(MappedFile(path).bytes().substr(
                           0, audit::ByteStream::chunk_size)) != audit::Format::other;
  return is_code ? "is code or an archive" : "";
}

struct CheckOptions {
  Strings inputs;
  PolicyOptions judging;
  InputOptions input;
  Strings native;
  std::string new_baseline;
  std::string sarif;
  std::string markdown;
  bool all = false;
  bool post_link = false;

  audit::CheckPolicy read_policy() const {
    audit::CheckPolicy policy = judging.policy();
    policy.post_link = post_link;
    if (!native.empty())
      for (const fleet::Pool& pool : fleet::parse_gpus(native).pools)
        policy.native_sms.insert(pool.sm);
    if (!new_baseline.empty())
      policy.tracks_baseline = true;
    else if (policy.tracks_baseline)
      policy.baseline = audit::Baseline::read(judging.baseline);
    return policy;
  }

  void check_outputs(const audit::Inventory& inventory) const {
    KeptFiles kept{inputs, objection_to_report};
    kept.inputs.push_back(judging.fleet.file);
    for (const audit::FoundFile& file : inventory.files) kept.inputs.push_back(file.trail[0]);
    Strings outputs{new_baseline, sarif, markdown};
    std::ranges::replace(outputs, "-", "");
    refuse_to_overwrite(outputs, kept);
    // Only a new baseline may replace the old one.
    refuse_to_overwrite({outputs[1], outputs[2]}, {.inputs = {judging.baseline}});
  }

  void write_reports(const audit::CheckResult& result, bool as_json) const {
    const audit::Length length = all ? audit::Length::complete : audit::Length::brief;
    const auto emit = [](const std::string& path, const std::string& text) {
      if (path == "-")
        print(text);
      else
        write_file(path, text);
    };
    if (!sarif.empty()) emit(sarif, to_text(audit::check_sarif(result, CUBINET_VERSION)));
    if (!markdown.empty()) emit(markdown, audit::check_markdown(result, length));
    if (as_json)
      print_json(audit::check_json(result, length));
    else if (sarif != "-" && markdown != "-")
      print(audit::check_text(result, length, wants_colour(Stream::output)));
    for (const audit::Finding& finding : result.findings)
      if (audit::is_fatal(finding.code)) report(finding.diagnostic);
  }
};

}  // namespace

Exit run_check(CommandLine& line) {
  CheckOptions options;
  line.list("FILE", "", options.inputs, "A binary, an archive of any kind, or a folder",
            Need::required);
  options.judging.declare_policy(line);
  line.list("--native", "GPU", options.native, "Deny `jit` on this kind of GPU alone");
  line.text("--write-baseline", "FILE", options.new_baseline,
            "Accept every present finding, in this file");
  line.flag("--all", options.all, "List every file, finding and kernel");
  line.flag("--post-link", options.post_link,
            "For a build step: report only a failure, and pass a file without CUDA code");
  options.input.declare(line);
  line.offer_json();
  line.text("--sarif", "FILE", options.sarif, "Also write SARIF; `-` prints it alone");
  line.text("--markdown", "FILE", options.markdown,
            "Also write a Markdown summary; `-` prints it alone");
  line.parse(
      "cubinet check dist/attn-1.4.0.whl --gpu A100@535 --gpu H100\n"
      "cubinet check .venv --fleet fleet.toml --deny jit --baseline gpu-baseline.json");

  const bool prints[] = {line.wants_json(), options.sarif == "-", options.markdown == "-"};
  if (std::ranges::count(prints, true) > 1)
    misuse("only one report can go to standard output",
           "give `--sarif` or `--markdown` a file name");
  audit::CheckPolicy policy = options.read_policy();
  std::vector<fleet::Pool> pools = options.judging.pools();
  policy.no_fleet = pools.empty();
  if (policy.no_fleet) pools = audit::pool_for_each_generation();

  const audit::Inventory inventory = audit::read_inventory(
      options.inputs, options.input.resolve(audit::Detail::verdicts, audit::devices_of(pools)));
  if (options.post_link && inventory.files.empty()) return Exit::fine;
  audit::require_cuda_code(inventory);
  options.check_outputs(inventory);
  if (!options.new_baseline.empty() && !inventory.has_fatal_flaw()) {
    policy.baseline = audit::check(inventory, pools, policy).to_accept;
    write_file(options.new_baseline, policy.baseline.text());
  }
  const audit::CheckResult result = audit::check(inventory, pools, policy);
  if (!options.post_link || result.status != Exit::fine)
    options.write_reports(result, line.wants_json());
  if (options.post_link && result.status == Exit::finding)
    print_error(
        "help: under cubinet_target, declare a file's needs with cubinet_sources(... REQUIRES), "
        "or pass a finding with ACCEPT <kernel>, ALLOW <verdict> or BASELINE <file>\n");
  return result.status;
}

}  // namespace cubinet::cli
