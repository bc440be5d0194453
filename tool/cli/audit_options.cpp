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
  options.offers_max_expanded = true;
  if (max_expanded != 0) options.expansion_limit = uint64_t{max_expanded} * 1'000'000'000;
  return options;
}

void JudgingOptions::declare(CommandLine& line) {
  fleet.declare(line);
  line.flag("--strict", strict, "Judge installed packages as strictly as your own code");
  line.flag("--trust-guards", trust_guards,
            "Judge your own code as an installed package, whose deliberate gaps pass");
  line.list("--allow", "VERDICT", allowed, "Let findings with this verdict pass");
  line.list("--deny", "VERDICT", denied, "Do not let findings with this verdict pass");
  line.text("--policy", "FILE", rules, "Rules that do the same by package and pool");
  line.list("--accept", "KERNEL", accepted, "Pass the findings about this kernel; a glob");
  line.text("--baseline", "FILE", baseline, "Pass the findings that this file accepts");
}

std::vector<fleet::Pool> JudgingOptions::pools() const {
  const std::optional<fleet::Fleet> given = fleet.resolve();
  if (!given) return {};
  report_all(given->diagnostics);
  return given->pools;
}

audit::CheckPolicy JudgingOptions::policy(const std::vector<fleet::Pool>& pools) const {
  if (strict && trust_guards)
    misuse("`--strict` and `--trust-guards` contradict each other",
           "give one; a `--policy` can set the view for each package");
  audit::CheckPolicy result{.accepted_kernels = accepted, .tracks_baseline = !baseline.empty()};
  if (strict || trust_guards) result.view = strict ? audit::View::strict : audit::View::consumer;
  if (!rules.empty()) result.rules = audit::read_policy_rules(rules, pools);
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
