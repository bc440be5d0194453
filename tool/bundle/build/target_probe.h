// Finds the calls and inline instructions that need a newer target than a source declares.
//
// No table of instructions could keep up with the toolkit, or know which code is dead. So
// the source is compiled for the target in question, with line numbers, and each complaint
// of ptxas is followed back through the inlining to the user's own line.
#pragma once

#include <optional>
#include <vector>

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
  void read_ptxas_errors(std::string_view ptx, std::string_view errors);
  std::string assemble(std::string_view ptx) const;
  Diagnostic finding(std::string_view what, std::string location, std::string_view evidence) const;

  const fleet::VariantConfig& config_;
  const compile::CompileJob& job_;
  Target target_;
  const toolkit::Toolkit& toolkit_;
  compile::Pipeline& pipeline_;
  std::vector<Diagnostic> instructions_;
  std::vector<Diagnostic> lines_;
};

}  // namespace cubinet::bundle
