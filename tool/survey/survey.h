// Scans a bundle's sources beside their compile, in the same pool and budget.
//
// A parse costs more than compiling for one target, so each source is parsed once, and
// again only for a target that gives the user's own code other tokens. Nothing here fails
// a build: whatever cannot be parsed is left to the untyped API, under one warning.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "survey/scanner.h"
#include "survey/sightings.h"
#include "survey/target_probe.h"

namespace cubinet {

struct SurveyResult {
  std::vector<Diagnostic> diagnostics;
  std::string header;
};

class Survey {
 public:
  Survey(Pipeline& pipeline, const Toolkit& toolkit) : pipeline_(pipeline), toolkit_(toolkit) {}

  const std::optional<fs::path>& scanner() const { return program_; }

  // In the order of the manifest, before the pipeline runs. Both must outlive the survey.
  void add(const VariantPlan& variant, const CompileJob& job);
  // The target that the variant did not compile for, if any.
  void note_failure(const VariantPlan& variant, std::string_view target);

  // After the pipeline has run. A variant that failed has no images in the manifest.
  // With an empty `header_name` there is no header.
  SurveyResult finish(const Manifest& manifest, const std::string& header_name);

 private:
  struct Source {
    const VariantPlan& plan;
    const CompileJob& job;
    std::optional<Scanner> scanner;
    std::vector<SharedView> views;
    std::optional<Target> failed_target;
    std::deque<TargetProbe> probes;

    // Why it has no facts; or empty.
    std::string errors() const;
  };

  void scan(Source& source);
  void probe_failure(Source& source);
  Diagnostic warn_of_unparsed_sources() const;

  Pipeline& pipeline_;
  const Toolkit& toolkit_;
  std::optional<fs::path> program_ = find_scanner();
  std::deque<Source> sources_;
};

}  // namespace cubinet
