#include "bundle/build/source_scan.h"

#include <fmt/core.h>

#include <algorithm>

#include "bundle/codes.h"
#include "bundle/typed/findings.h"
#include "bundle/typed/typed_header.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

constexpr size_t most_sources_named = 5;
constexpr size_t most_lines_quoted = 8;

// Why a source has no facts; or empty.
std::string errors_in(const std::vector<SharedView>& views) {
  if (views.empty()) return "there is no scanner";
  const auto failed = std::ranges::find_if(views, [](auto& v) { return !v.view.errors.empty(); });
  return failed == views.end() ? "" : failed->view.errors;
}

Diagnostic warn_of_unparsed_sources(const std::vector<const Variant*>& variants,
                                    const std::vector<std::vector<SharedView>>& views) {
  if (std::ranges::all_of(views, [](auto& each) { return each.empty(); }))
    return {
        .code = code::not_scanned,
        .problem = "there is no cubinet-scan beside cubinet, so kernels have only the untyped API",
        .helps = {"build cubinet where Clang 22's libraries and headers are installed",
                  "or do without the scanner: NO_SCAN in cubinet_add_bundle"},
        .severity = Severity::warning};
  std::vector<std::string> names;
  std::string output;
  for (size_t i = 0; i < variants.size(); ++i) {
    const std::string errors = errors_in(views[i]);
    if (errors.empty()) continue;
    names.push_back('`' + variants[i]->source + '`');
    if (names.size() > 1) continue;
    std::vector<std::string_view> quoted = lines(errors);
    quoted.resize(std::min(quoted.size(), most_lines_quoted));
    output = join({quoted.begin(), quoted.end()}, "\n");
  }
  return {.code = code::not_scanned,
          .problem = fmt::format("Clang cannot parse {}, so {} only the untyped API",
                                 list_in_words(names, most_sources_named),
                                 names.size() == 1 ? "its module has" : "their modules have"),
          .helps = {"hide what only nvcc accepts with `#ifdef __NVCC__`",
                    "or do without the scanner: NO_SCAN in cubinet_add_bundle"},
          .output = output,
          .severity = Severity::warning};
}

}  // namespace

void Survey::add(const fleet::VariantPlan& variant, const compile::CompileJob& job) {
  Source& source = sources_.emplace_back(variant, job);
  if (program_) pipeline_.add_task([this, &source] { scan(source); });
  if (const auto target = unproven_target(variant, toolkit_))
    source.probes.emplace_back(variant.config, job, *target, toolkit_, pipeline_);
}

void Survey::scan(Source& source) {
  try {
    source.scanner.emplace(*program_, source.job, pipeline_);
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

Survey::Source& Survey::source_of(const fleet::VariantPlan& variant) {
  return *std::ranges::find(sources_, &variant, [](const Source& source) { return &source.plan; });
}

// The front end's errors have their lines already; those of ptxas name only lines of PTX.
void Survey::note_failure(const fleet::VariantPlan& variant, std::string_view target) {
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

std::vector<Diagnostic> Survey::finish() {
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

std::vector<SharedView> Survey::take_views(const fleet::VariantPlan& variant) {
  return std::move(source_of(variant).views);
}

SurveyResult judge_bundle(const Manifest& manifest,
                          const std::vector<std::vector<SharedView>>& views,
                          const fs::path& directory, const std::string& header_name) {
  std::vector<const Variant*> variants;
  std::vector<SeenModule> modules;
  for (const Module& module : manifest.modules) {
    SeenModule& seen = modules.emplace_back(&module, true);
    for (const Variant& variant : module.variants) {
      const std::vector<SharedView>& own = views.at(variants.size());
      variants.push_back(&variant);
      seen.was_parsed = seen.was_parsed && !variant.images.empty() && errors_in(own).empty();
      seen.add(variant, own);
    }
  }

  SurveyResult result;
  for (const SeenModule& seen : modules)
    if (seen.was_parsed && !seen.kernels.empty())
      append(result.diagnostics, judge_sources(seen, manifest.pools, directory));
  if (std::ranges::any_of(variants, [](auto* variant) { return variant->images.empty(); }))
    return result;

  if (!std::ranges::all_of(modules, &SeenModule::was_parsed))
    result.diagnostics.push_back(warn_of_unparsed_sources(variants, views));
  if (!header_name.empty())
    result.header = make_typed_header(header_name, modules, result.diagnostics);
  return result;
}

}  // namespace cubinet::bundle
