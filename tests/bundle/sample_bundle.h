// Bundles of real fatbins, and what cuobjdump makes of a file.
#pragma once

#include "harness/workspace.h"

namespace cubinet::test {

class SampleBundle : public Workspace {
 protected:
  // A file that nvcc made from scale.cu, such as `sm_80.fatbin`.
  static fs::path sample(const std::string& name) { return built_path("tests/bundle/" + name); }

  // Writes a bundle named `ops` with a variant for each target, and returns its bytes.
  std::string write_sample(const fs::path& file, const Arguments& targets,
                           const std::string& module = "scale") const;

  // In the file's order: `sm_80`, `compute_80`.
  Arguments cuobjdump_targets(const fs::path& file) const;
};

}  // namespace cubinet::test
