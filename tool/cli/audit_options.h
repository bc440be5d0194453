// Options that the commands which read other people's binaries have in common.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "audit/judge/check.h"
#include "audit/read/inputs.h"
#include "cli/command.h"
#include "cli/fleet_options.h"

namespace cubinet::cli {

struct InputOptions {
  Strings excluded;
  Strings only;
  size_t max_expanded = 0;

  void declare(CommandLine& line);
  audit::ReadOptions resolve(audit::Detail detail, std::vector<Device> devices = {}) const;
};

// The fleet, and which findings pass.
struct JudgingOptions {
  FleetOptions fleet;
  Strings allowed;
  Strings denied;
  Strings accepted;
  std::string rules;
  std::string baseline;
  bool strict = false;
  bool trust_guards = false;

  void declare(CommandLine& line);
  // Empty if no fleet is given. Reports the fleet's own warnings.
  std::vector<fleet::Pool> pools() const;
  // The baseline is left for the caller to read.
  audit::CheckPolicy policy(const std::vector<fleet::Pool>& pools) const;
};

// Each value may be a list with commas. Throws Error.
std::set<Verdict> parse_verdicts(const Strings& values, std::string_view option);

}  // namespace cubinet::cli
