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

struct JudgingOptions {
  FleetOptions fleet;
  Strings allowed;
  bool trust_guards = false;

  void declare(CommandLine& line);
  // Empty if no fleet is given. Reports the fleet's own warnings.
  std::vector<fleet::Pool> pools() const;
  audit::Guards guards() const {
    return trust_guards ? audit::Guards::trusted : audit::Guards::doubted;
  }
};

// Which findings pass, for the commands that judge each pool.
struct PolicyOptions : JudgingOptions {
  Strings denied;
  Strings accepted;
  std::string baseline;

  void declare_policy(CommandLine& line);
  // The baseline is left for the caller to read.
  audit::CheckPolicy policy() const;
};

// Each value may be a list with commas. Throws Error.
std::set<Verdict> parse_verdicts(const Strings& values, std::string_view option);

}  // namespace cubinet::cli
