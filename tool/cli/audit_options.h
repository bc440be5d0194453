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
  std::vector<std::string> excluded;
  std::vector<std::string> only;
  size_t max_expanded = 0;

  void declare(Options& options);
  audit::ReadOptions resolve(audit::Detail detail, std::vector<Device> devices = {}) const;
};

struct JudgingOptions {
  FleetOptions fleet;
  std::vector<std::string> allowed;
  bool trust_guards = false;

  void declare(Options& options);
  // Empty if no fleet is given. Reports the fleet's own warnings.
  std::vector<fleet::Pool> pools() const;
  audit::Guards guards() const {
    return trust_guards ? audit::Guards::trusted : audit::Guards::doubted;
  }
};

// Which findings pass, for the commands that judge each pool.
struct PolicyOptions : JudgingOptions {
  std::vector<std::string> denied;
  std::vector<std::string> accepted;
  std::string baseline;

  void declare_policy(Options& options);
  // The baseline is left for the caller to read.
  audit::CheckPolicy policy() const;
};

// Each value may be a list with commas. Throws Error.
std::set<Verdict> parse_verdicts(const std::vector<std::string>& values, std::string_view option);

}  // namespace cubinet::cli
