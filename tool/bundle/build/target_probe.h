// Finds the calls and inline instructions that need a newer target than a source declares.
#pragma once

#include <optional>
#include <vector>

#include "bundle/build/missing_features.h"
#include "compile/pipeline.h"
#include "fleet/plan/bundle_plan.h"

namespace cubinet::bundle {

// The oldest target that the variant's requirement admits, unless the build proves it anyway.
std::optional<Target> unproven_target(const fleet::VariantPlan& variant,
                                      const toolkit::Toolkit& toolkit);

// Its findings are warnings, and are there once the pipeline has run.
class TargetProbe {
 public:
  // `job` is the variant's.
  TargetProbe(const fleet::VariantConfig& config, const compile::CompileJob& job,
              const Target& target, const toolkit::Toolkit& toolkit, compile::Pipeline& pipeline);

  // From ptxas.
  const std::vector<Diagnostic>& refused_instructions() const { return instructions_; }
  // From the front end. These say something only if the source compiles for other targets.
  const std::vector<Diagnostic>& refused_lines() const { return lines_; }

 private:
  void read_front_end_errors(const std::vector<std::string>& messages);
  void report(const std::vector<MissingFeature>& features);
  Diagnostic finding(std::string_view what, std::string location, std::string_view evidence) const;

  const fleet::VariantConfig& config_;
  const compile::CompileJob& job_;
  Target target_;
  Ptxas ptxas_;
  std::vector<Diagnostic> instructions_;
  std::vector<Diagnostic> lines_;
};

}  // namespace cubinet::bundle
