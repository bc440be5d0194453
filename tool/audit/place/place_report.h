// A placement as a table, as one scheduler's constraint, or as JSON with all of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/place/kubernetes.h"
#include "audit/place/slurm.h"

namespace cubinet::audit {

enum class Scheduler { any, kubernetes, slurm };

struct PlaceReport {
  // Only the scheduler that is `wanted` must have a constraint; with `any`, none must.
  PlaceReport(Placement placed, Scheduler wanted);

  Exit status() const;
  std::string table() const;
  Json json() const;
  // As they could be pasted into a shell or after `#SBATCH`.
  std::string slurm_options(bool with_preference) const;

  Placement placement;
  std::optional<NodeAffinity> kubernetes;
  std::optional<SlurmConstraint> slurm;
  std::vector<Diagnostic> diagnostics;
};

}  // namespace cubinet::audit
