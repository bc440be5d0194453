// Decides which pools a job may run on, and in what order they are preferred.
// The audit gives the verdicts; each scheduler's constraint is written from the result.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/judge/check.h"

namespace cubinet::audit {

// Driver branches, both ends included.
struct BranchRange {
  int least = 0;
  std::optional<int> last;

  bool contains(int branch) const { return branch >= least && branch <= last.value_or(branch); }
};

struct PlacedPool {
  fleet::Pool pool;
  Verdict verdict = Verdict::fails;
  std::string obstacle;        // why it is not eligible; empty if it is
  bool runs_the_code = false;  // whatever its memory

  // For an eligible pool:
  std::set<std::string> cpus;  // that its nodes may have; empty if the job has no host code
  size_t rank = 0;             // from 1, the most preferred; pools that are as good share one
  Version least_cuda;
  // With these its GPU gets the same images. Empty if the pool states no driver, and
  // the evidence does not say which would do.
  std::optional<BranchRange> branches;

  bool eligible() const { return obstacle.empty(); }
};

struct Placement {
  std::vector<PlacedPool> pools;  // in the fleet's order
  std::optional<uint64_t> memory_mib;
  bool needs_windows = false;
  std::vector<Diagnostic> diagnostics;

  std::vector<const PlacedPool*> eligible_by_rank() const;
};

// What the inventory must be read for: each pool, and its GPU with the newest driver.
std::vector<Device> devices_to_place(const std::vector<fleet::Pool>& pools);

// `memory_mib` is what the job needs of one GPU. Throws Error if an input is damaged.
Placement place(const Inventory& inventory, const std::vector<fleet::Pool>& pools,
                const CheckPolicy& policy, std::optional<uint64_t> memory_mib);

// Empty if a pool is eligible.
std::optional<Diagnostic> no_eligible_pool(const Placement& placement);

}  // namespace cubinet::audit
