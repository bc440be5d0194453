// The phrases by which failures are recognised in a log.
//
// A new one is a row of `log_patterns` in patterns.cpp. Most rows are only text:
//
//   {"cuda_architectures is empty for target {}", code::list_refused,
//    "the CMake target `{0}` has no CUDA architectures"},
//
// CUDA's own messages need no row, since cuda_errors.tsv lists them with their numbers.
#pragma once

#include <functional>
#include <optional>

#include "diagnose/codes.h"
#include "diagnose/logs/log_facts.h"
#include "util/diagnostic.h"

namespace cubinet::diagnose {

// One match of a phrase, with what the rest of the log says.
struct Evidence : LogFacts {
  std::vector<std::string> parts;  // one for each placeholder
  std::string_view line;
};

struct LogPattern {
  std::string_view phrase;  // for PastedLog::find
  // The code's page gives the problem and the help, unless the row does. In these three,
  // `{0}`, `{1}` and `{2}` are the phrase's parts.
  Code code = code::internal;
  std::string_view problem;
  std::string_view help;
  std::string_view note;
  Severity severity = Severity::error;
  // In place of all those, for advice that must be worked out. It may reject the match.
  std::function<std::optional<Diagnostic>(const Evidence&)> cause;
  bool last_resort = false;  // it yields even to CUDA's own messages
};

// Of two that fit one line, the earlier counts.
const std::vector<LogPattern>& log_patterns();

std::optional<Diagnostic> cause_of(const LogPattern& pattern, Evidence evidence);

}  // namespace cubinet::diagnose
