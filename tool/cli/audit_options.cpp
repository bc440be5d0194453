#include "cli/audit_options.h"

#include "util/text.h"

namespace cubinet::cli {

void InputOptions::declare(CommandLine& line) {
  line.list("--exclude", "GLOB", excluded,
            "Leave out files and archive members with this name or path");
  line.list("--only", "GLOB", only, "Read only the binaries with this name or path");
  line.number(
      "--max-expanded", max_expanded,
      fmt::format("Gigabytes that one input may expand to (default: {}, and {} times its size)",
                  audit::expansion_allowance / 1'000'000'000, audit::expansion_factor));
}

audit::ReadOptions InputOptions::resolve(audit::Detail detail, std::vector<Device> devices) const {
  audit::ReadOptions options{detail, std::move(devices), excluded, only};
  if (max_expanded != 0) options.expansion_limit = uint64_t{max_expanded} * 1'000'000'000;
  return options;
}

void JudgingOptions::declare(CommandLine& line) {
  fleet.declare(line);
  line.list("--allow", "VERDICT", allowed, "Let findings with this verdict pass");
  line.flag("--trust-guards", trust_guards,
            "Assume that host code keeps each GPU away from kernels meant for other generations");
}

std::vector<fleet::Pool> JudgingOptions::pools() const {
  const std::optional<fleet::Fleet> given = fleet.resolve();
  if (!given) return {};
  report_all(given->diagnostics);
  return given->pools;
}

void PolicyOptions::declare_policy(CommandLine& line) {
  declare(line);
  line.list("--deny", "VERDICT", denied, "Do not let findings with this verdict pass");
  line.list("--accept", "KERNEL", accepted, "Pass the findings about this kernel; a glob");
  line.text("--baseline", "FILE", baseline, "Pass the findings that this file accepts");
}

audit::CheckPolicy PolicyOptions::policy() const {
  audit::CheckPolicy result{
      .guards = guards(), .accepted_kernels = accepted, .tracks_baseline = !baseline.empty()};
  const std::set<Verdict> named = parse_verdicts(allowed, "--allow");
  result.allowed.insert(named.begin(), named.end());
  for (const Verdict verdict : parse_verdicts(denied, "--deny")) {
    if (named.contains(verdict))
      misuse(fmt::format("`{}` is both allowed and denied", verdict),
             "remove one of the two options");
    result.allowed.erase(verdict);
  }
  return result;
}

std::set<Verdict> parse_verdicts(const Strings& values, std::string_view option) {
  std::set<Verdict> verdicts;
  for (const std::string& value : values) {
    std::vector<std::string_view> words = split(value, ", ");
    if (words.empty()) words = {value};
    for (const std::string_view word : words) {
      const std::optional<Verdict> verdict = parse_verdict(word);
      if (!verdict || verdict == Verdict::native)
        misuse(fmt::format("`{}` does not take `{}`", option, word),
               "give jit, unknown, partial, stub or fails");
      verdicts.insert(*verdict);
    }
  }
  return verdicts;
}

}  // namespace cubinet::cli
