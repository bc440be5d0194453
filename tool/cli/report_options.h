// The reports that `check` and `diff` can write.
#pragma once

#include <string>
#include <vector>

#include "audit/report/report.h"
#include "cli/audit_options.h"

namespace cubinet::cli {

struct ReportOptions {
  bool all = false;
  std::string sarif;
  std::string markdown;
  std::string html;

  void declare(CommandLine& line);
  audit::Length length() const { return all ? audit::Length::complete : audit::Length::brief; }

  // These throw Error.
  void require_one_printed(const CommandLine& line) const;
  // Only a new baseline may replace the old one.
  void refuse_to_overwrite(Strings inputs, const std::vector<const audit::Inventory*>& inventories,
                           const JudgingOptions& judging,
                           const std::string& new_baseline = {}) const;

  // Prints the usual report too, unless another goes to standard output.
  void write(const audit::Report& report, const CommandLine& line) const;
};

}  // namespace cubinet::cli
