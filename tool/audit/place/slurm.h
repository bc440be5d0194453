// A placement as a Slurm constraint, from the features that the fleet gives each pool.
//
// Slurm can require a feature but not forbid one. So a pool whose features are all
// found on an ineligible pool too cannot be asked for, and is left out.
#pragma once

#include <string>

#include "audit/place/placement.h"

namespace cubinet::audit {

struct SlurmConstraint {
  std::string required;   // for `--constraint`: `t4|(a100&r580)`
  std::string preferred;  // for `--prefer`: the best of those; empty if they are all as good
};

// Throws Error if a feature's name would be syntax to Slurm.
Constraint<SlurmConstraint> slurm_constraint(const Placement& placement);

}  // namespace cubinet::audit
