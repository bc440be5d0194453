#include "survey/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"
#include "survey/findings.h"
#include "survey/typed_header.h"

namespace cubinet {
namespace {

constexpr size_t most_sources_named = 5;
constexpr size_t most_lines_quoted = 8;

void append(std::vector<Diagnostic>& all, const std::vector<Diagnostic>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace

std::string Survey::Source::errors() const {
  if (views.empty()) return "there is no scanner";
  const auto failed = std::ranges::find_if(views, [](auto& v) { return !v.view.errors.empty(); });
  return failed == views.end() ? "" : failed->view.errors;
}

void Survey::add(const VariantPlan& variant, const CompileJob& job) {
  Source& source = sources_.emplace_back(variant, job);
  if (program_) pipeline_.add_task([this, &source] { scan(source); });
  if (const auto target = unproven_target(variant, toolkit_))
    source.probes.emplace_back(variant.config, job, *target, toolkit_, pipeline_);
}

void Survey::scan(Source& source) {
  try {
    source.scanner.emplace(*program_, source.job, pipeline_);
  } catch (const NotUnderstood& reason) {
    source.views = {{{}, {.errors = fmt::format("its flags are unknown: {}", reason.what())}}};
    return;
  }
  const Scanner& scanner = *source.scanner;
  const std::vector<std::string> all = scanner.architectures();
  source.views = {{all, scanner.parse(all[0])}};
  if (all.size() == 1 || !source.views[0].view.asks_for_target || !source.errors().empty()) return;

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

void Survey::note_failure(const VariantPlan& variant, std::string_view target) {
  std::ranges::find(sources_, &variant, [](const Source& source) {
    return &source.plan;
  })->failed_target = parse_target(target);
}

// The front end's errors have their lines already; those of ptxas name only lines of PTX.
void Survey::probe_failure(Source& source) {
  const std::vector<Target>& targets = source.plan.targets;
  for (const Target& target : targets) {
    const bool is_suspect = source.failed_target
                                ? target == source.failed_target && target.kind == ImageKind::cubin
                                : std::ranges::count(targets, target.as(ImageKind::cubin)) == 0;
    if (is_suspect)
      source.probes.emplace_back(source.plan.config, source.job, target, toolkit_, pipeline_);
  }
}

Diagnostic Survey::warn_of_unparsed_sources() const {
  if (!program_)
    return {
        .code = Code::not_scanned,
        .problem = "there is no cubinet-scan beside cubinet, so kernels have only the untyped API",
        .helps = {"build cubinet where Clang 22's libraries and headers are installed",
                  "or do without the scanner: NO_SCAN in cubinet_add_bundle"},
        .severity = Severity::warning};
  std::vector<std::string> names;
  std::string output;
  for (const Source& source : sources_) {
    const std::string errors = source.errors();
    if (errors.empty()) continue;
    names.push_back('`' + source.plan.config.source + '`');
    if (names.size() > 1) continue;
    std::vector<std::string_view> quoted = lines(errors);
    quoted.resize(std::min(quoted.size(), most_lines_quoted));
    output = join({quoted.begin(), quoted.end()}, "\n");
  }
  return {.code = Code::not_scanned,
          .problem = fmt::format("Clang cannot parse {}, so {} only the untyped API",
                                 list_in_words(names, most_sources_named),
                                 names.size() == 1 ? "its module has" : "their modules have"),
          .helps = {"hide what only nvcc accepts with `#ifdef __NVCC__`",
                    "or do without the scanner: NO_SCAN in cubinet_add_bundle"},
          .output = output,
          .severity = Severity::warning};
}

SurveyResult Survey::finish(const Manifest& manifest, const std::string& header_name) {
  std::vector<std::pair<const Variant*, Source*>> variants;
  std::vector<SeenModule> modules;
  for (const Module& module : manifest.modules) {
    SeenModule& seen = modules.emplace_back(&module, true);
    for (const Variant& variant : module.variants) {
      Source& source = *variants.emplace_back(&variant, &sources_[variants.size()]).second;
      if (variant.images.empty()) probe_failure(source);
      seen.was_parsed = seen.was_parsed && !variant.images.empty() && source.errors().empty();
      seen.add(variant, source.views);
    }
  }
  pipeline_.run();

  SurveyResult result;
  for (const auto& [variant, source] : variants) {
    for (const TargetProbe& probe : source->probes) {
      append(result.diagnostics, probe.refused_instructions());
      if (!variant->images.empty()) append(result.diagnostics, probe.refused_lines());
    }
  }
  for (const SeenModule& seen : modules)
    if (seen.was_parsed && !seen.kernels.empty())
      append(result.diagnostics, judge_sources(seen, manifest.pools, sources_[0].job.directory));
  if (std::ranges::any_of(variants, [](auto& each) { return each.first->images.empty(); }))
    return result;

  if (!std::ranges::all_of(modules, &SeenModule::was_parsed))
    result.diagnostics.push_back(warn_of_unparsed_sources());
  if (!header_name.empty())
    result.header = make_typed_header(header_name, modules, result.diagnostics);
  return result;
}

}  // namespace cubinet
