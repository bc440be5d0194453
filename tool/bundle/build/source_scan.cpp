#include "bundle/build/source_scan.h"

#include <algorithm>

#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {

void SourceScans::add(const fleet::VariantPlan& variant, const compile::CompileJob& job) {
  Source& source = sources_.emplace_back(variant, job);
  if (program_) pipeline_.add_task([this, &source] { scan(source); });
  if (const auto target = unproven_target(variant, toolkit_))
    source.probes.emplace_back(variant.config, job, *target, toolkit_, pipeline_);
}

void SourceScans::scan(Source& source) {
  try {
    source.scanner.emplace(*program_, source.job, pipeline_.executor());
  } catch (const toolkit::NotUnderstood& reason) {
    source.views = {{{}, {.errors = fmt::format("its flags are unknown: {}", reason.what())}}};
    return;
  }
  const Scanner& scanner = *source.scanner;
  const std::vector<std::string> all = scanner.architectures();
  source.views = {{all, scanner.parse(all[0])}};
  if (all.size() == 1 || !source.views[0].view.asks_for_target || !errors_in(source.views).empty())
    return;

  source.views[0].architectures.clear();
  std::map<std::string, size_t> positions;
  for (const std::string& architecture : all) {
    const facts::View tokens = scanner.preprocess(architecture);
    const std::string& fingerprint = tokens.errors.empty() ? tokens.fingerprint : architecture;
    const size_t position = positions.try_emplace(fingerprint, positions.size()).first->second;
    source.views.resize(positions.size());
    source.views[position].architectures.push_back(architecture);
  }
  for (size_t i = 1; i < source.views.size(); ++i)
    pipeline_.add_task([&scanner, &shared = source.views[i]] {
      shared.view = scanner.parse(shared.architectures[0]);
    });
}

SourceScans::Source& SourceScans::source_of(const fleet::VariantPlan& variant) {
  return *std::ranges::find(sources_, &variant, [](const Source& source) { return &source.plan; });
}

// The front end's errors have their lines already; those of ptxas name only lines of PTX.
void SourceScans::note_failure(const fleet::VariantPlan& variant, std::string_view target) {
  Source& source = source_of(variant);
  source.failed = true;
  const std::optional<Target> failed = parse_target(target);
  for (const Target& each : variant.targets) {
    const bool is_suspect =
        failed ? each == failed && each.kind == ImageKind::cubin
               : std::ranges::count(variant.targets, each.as(ImageKind::cubin)) == 0;
    if (is_suspect)
      source.probes.emplace_back(variant.config, source.job, each, toolkit_, pipeline_);
  }
}

std::vector<Diagnostic> SourceScans::finish() {
  pipeline_.run();
  std::vector<Diagnostic> diagnostics;
  for (const Source& source : sources_) {
    for (const TargetProbe& probe : source.probes) {
      append(diagnostics, probe.refused_instructions());
      if (!source.failed) append(diagnostics, probe.refused_lines());
    }
  }
  return diagnostics;
}

std::vector<SharedView> SourceScans::take_views(const fleet::VariantPlan& variant) {
  return std::move(source_of(variant).views);
}

}  // namespace cubinet::bundle
