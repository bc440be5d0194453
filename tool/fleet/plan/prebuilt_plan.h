// Chooses which images of a prebuilt file a bundle keeps, and how they are compressed.
//
// It is the counterpart of Planner for code whose targets are given. The toolkit has no say: each
// image is judged by the toolkit and the PTX version that it was made with.
#pragma once

#include "fleet/plan/bundle_config.h"
#include "fleet/plan/coverage.h"

namespace cubinet::fleet {

class PrebuiltPlanner {
 public:
  PrebuiltPlanner(const VariantConfig& variant, CodeNeeds needs, const BundleConfig& bundle,
                  const std::vector<Pool>& pools);

  // Each pool's best image, and the PTX for other GPUs. Empty if no pool can use the file.
  std::vector<PlannedTarget> plan() const;
  // About the images that are not kept, and the pools that may get less than was meant.
  std::vector<Diagnostic> remarks() const;
  // Why the pool cannot use the file, as a clause; or empty.
  std::string obstacle(const Pool& pool) const;
  // For a pool that cannot use it. Empty unless only the driver is in the way.
  std::string driver_advice(const Pool& pool) const;

 private:
  std::vector<const ImageTraits*> images_for(const Pool& pool) const;
  std::optional<Diagnostic> doubt_about(const Pool& pool) const;

  const VariantConfig& variant_;
  CodeNeeds needs_;
  const BundleConfig& bundle_;
  const std::vector<Pool>& pools_;
  std::vector<ImageTraits> images_;  // as they would be stored, the preferred first
};

}  // namespace cubinet::fleet
