// Decides the targets of every variant in a bundle.
//
// A variant is compiled for every pool that can use it, not only for those that
// prefer it, so that the loader has something to try next.
#pragma once

#include <string>
#include <vector>

#include "core/manifest.h"
#include "fleet/plan/bundle_config.h"
#include "fleet/plan/plan.h"

namespace cubinet::fleet {

struct VariantPlan {
  VariantConfig config;
  std::vector<Target> targets;         // never empty; cubins, then PTX
  std::vector<PlannedTarget> reasons;  // the same, with the pools and reason of each
  bool lower_ptx = false;
};

struct ModulePlan {
  std::string name;
  bool optional = false;
  std::vector<VariantPlan> variants;  // those that some pool can use; none only if optional
};

struct BundlePlan {
  Compression compression = Compression::lz4;
  std::string compression_reason;
  std::vector<Pool> pools;
  std::vector<Diagnostic> diagnostics;  // warnings and notes, for the caller to report
  std::vector<ModulePlan> modules;
  Storage storage = Storage::standard;

  // As a manifest has them.
  std::vector<PlannedPool> recorded_pools() const;
};

// Throws Error with Exit::finding for every pool that the toolkit cannot serve,
// or that a module which is not optional leaves out. The toolkit may be an empty
// one if the config needs none.
BundlePlan plan_bundle(const BundleConfig& config, const toolkit::Toolkit& toolkit);

}  // namespace cubinet::fleet
