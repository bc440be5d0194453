// Holds an inventory against a fleet and a policy: the verdicts, the findings behind
// them, and whether the whole passes. Every form of report is rendered from the result.
//
// A pool passes when each of its findings is allowed or accepted, so allowing its worst
// verdict never hides a lesser one.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/judge/policy.h"
#include "audit/judge/verdict.h"
#include "fleet/fleet.h"

namespace cubinet::audit {

// One kernel of a finding, or a whole module whose kernels are not known.
struct AffectedKernel {
  const Choice* choice = nullptr;
  const FoundKernel* kernel = nullptr;
  const Stub* stub = nullptr;
};

struct Finding {
  Code code = code::internal;
  std::optional<Verdict> verdict;  // none for a warning that counts against no pool
  const FoundFile* file = nullptr;
  std::vector<size_t> pools;               // all that have this same finding
  std::vector<AffectedKernel> kernels;     // as the first of the pools to have each has it
  const HostObstacle* obstacle = nullptr;  // for one that is not about kernels
  bool fails_check = false;
  Diagnostic diagnostic;
};

struct PoolResult {
  fleet::Pool pool;
  DeviceVerdict judged;
  bool passes = true;
  bool has_accepted = false;            // some finding, or part of one
  std::set<std::string_view> accepted;  // the kernels of those
};

// Points into the inventory, and into itself: it can be moved but not copied.
struct CheckResult {
  CheckResult() = default;
  CheckResult(CheckResult&&) = default;

  const Inventory* inventory = nullptr;
  bool no_fleet = false;
  bool post_link = false;
  std::vector<std::string> file_names;  // short, one for each file
  std::vector<PoolResult> pools;
  std::vector<Finding> findings;  // gravest first, without those accepted
  size_t accepted = 0;            // entries of the baseline that were used
  Baseline to_accept;             // the baseline under which this check would pass
  Exit status = Exit::fine;

  size_t index_of(const FoundFile& file) const { return &file - inventory->files.data(); }
  std::string quoted_name(const FoundFile& file) const {
    return '`' + file_names[index_of(file)] + '`';
  }
  const FileVerdict& judged(const FoundFile& file, size_t pool) const {
    return pools[pool].judged.files[index_of(file)];
  }
};

// Whether findings with this code are about gaps that look guarded.
bool is_guarded(Code code);

// One pool for each known generation, with no driver.
std::vector<fleet::Pool> pool_for_each_generation();
// The pool with a driver that is new enough for anything.
fleet::Pool with_any_driver(fleet::Pool pool);
// What ReadOptions needs for these pools.
std::vector<Device> devices_of(const std::vector<fleet::Pool>& pools);

CheckResult check(const Inventory& inventory, const std::vector<fleet::Pool>& pools,
                  const CheckPolicy& policy);

}  // namespace cubinet::audit
