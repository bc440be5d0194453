// The phrases by which failures are recognised in a log.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/logs/log_facts.h"
#include "util/diagnostic.h"

namespace cubinet::diagnose {

struct LogRule {
  using Parts = std::vector<std::string>;

  std::string_view phrase;  // for PastedLog::find
  // The code's page gives the fix, and the problem if none is given here.
  Code code = code::internal;
  std::string_view problem;  // `{0}` and `{1}` are the phrase's parts
  // Instead of those two, for advice that takes thought.
  Diagnostic (*cause)(const Parts&, const LogFacts&) = nullptr;
};

// Of two rules that fit one line, the earlier counts.
std::span<const LogRule> build_rules();
std::span<const LogRule> run_rules();

// For the name of a cubinet_status, in any letter case.
std::optional<Diagnostic> cause_of_status(std::string_view name);

}  // namespace cubinet::diagnose
