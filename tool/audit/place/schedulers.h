// The schedulers that `place` writes constraints for.
//
// To add one, write its function in a file of its own, as slurm.cpp does, and give it a row in
// `schedulers` below. The choices of `--format`, the help, the key in the JSON and the line under
// the table of pools all come from that row. docs/architecture.md lists the pages to update.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "audit/place/placement.h"
#include "util/json.h"

namespace cubinet::audit {

inline constexpr std::string_view table_format = "table";

struct PlaceOptions {
  std::string format{table_format};  // or one of a scheduler's
  bool prefer = false;               // name the best pools too, where that is optional
};

// What a scheduler is told. With nothing to tell, only `diagnostics` is filled in.
struct Constraint {
  std::vector<Diagnostic> diagnostics;
  std::string text;     // in the format that was asked for
  std::string summary;  // one line, for under the table
  Json json;
};

struct Scheduler {
  struct Format {
    std::string_view name;
    std::string_view help;
  };

  std::string_view name;  // in lower case, it is the key in the JSON
  std::vector<Format> formats;
  // At least one pool is eligible. May throw Error.
  Constraint (*constrain)(const Placement&, const PlaceOptions&);
};

Constraint kubernetes_affinity(const Placement& placement, const PlaceOptions& options);
Constraint karpenter_affinity(const Placement& placement, const PlaceOptions& options);
Constraint slurm_constraint(const Placement& placement, const PlaceOptions& options);

inline std::vector<Scheduler> schedulers() {
  return {
      {"Kubernetes", {{"kubernetes", "a pod's affinity"}}, kubernetes_affinity},
      {"Karpenter", {{"karpenter", "one that Karpenter starts nodes for"}}, karpenter_affinity},
      {"Slurm",
       {{"slurm", "sbatch's options"}, {"constraint", "its bare constraint"}},
       slurm_constraint},
  };
}

}  // namespace cubinet::audit
