// Scans a bundle's sources beside their compile, in the same pool and budget.
//
// A parse costs more than compiling for one target, so each source is parsed once, and
// again only for a target that gives the user's own code other tokens. Nothing here fails
// a build: whatever cannot be parsed is left to the untyped API, under one warning.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "bundle/build/scanner.h"
#include "bundle/build/target_probe.h"
#include "bundle/typed/scan_results.h"

namespace cubinet::bundle {

class SourceScans {
 public:
  SourceScans(compile::Pipeline& pipeline, const toolkit::Toolkit& toolkit)
      : pipeline_(pipeline), toolkit_(toolkit) {}

  const std::optional<fs::path>& scanner() const { return program_; }

  // Before the pipeline runs. Both must outlive this.
  void add(const fleet::VariantPlan& variant, const compile::CompileJob& job);

  // The rest are for after it has run. `target` is the one that failed, if that is known.
  void note_failure(const fleet::VariantPlan& variant, std::string_view target);
  // The findings about single sources.
  std::vector<Diagnostic> finish();
  // Empty if there is no scanner.
  std::vector<SharedView> take_views(const fleet::VariantPlan& variant);

 private:
  struct Source {
    const fleet::VariantPlan& plan;
    const compile::CompileJob& job;
    std::optional<Scanner> scanner;
    std::vector<SharedView> views;
    bool failed = false;
    std::deque<TargetProbe> probes;
  };

  void scan(Source& source);
  Source& source_of(const fleet::VariantPlan& variant);

  compile::Pipeline& pipeline_;
  const toolkit::Toolkit& toolkit_;
  std::optional<fs::path> program_ = find_scanner();
  std::deque<Source> sources_;
};

}  // namespace cubinet::bundle
