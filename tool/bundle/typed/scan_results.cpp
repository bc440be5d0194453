#include "bundle/typed/scan_results.h"

#include <algorithm>

#include "bundle/codes.h"
#include "bundle/typed/findings.h"
#include "bundle/typed/typed_header.h"
#include "fleet/plan/prebuilt.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

constexpr size_t most_sources_named = 5;
constexpr size_t most_lines_quoted = 8;

Diagnostic warn_of_unparsed_sources(const std::vector<const Variant*>& variants,
                                    const std::vector<std::vector<SharedView>>& views) {
  if (std::ranges::all_of(views, [](auto& each) { return each.empty(); }))
    return as_warning(
        {.code = code::not_scanned,
         .problem = "there is no cubinet-scan beside cubinet, so kernels have only the untyped API",
         .helps = {"build cubinet where Clang 22's libraries and headers are installed",
                   "or do without the scanner: NO_SCAN in cubinet_add_bundle"}});
  std::vector<std::string> names;
  std::string output;
  for (size_t i = 0; i < variants.size(); ++i) {
    const std::string errors = errors_in(views[i]);
    if (errors.empty() || fleet::is_prebuilt(*variants[i])) continue;
    names.push_back('`' + variants[i]->source + '`');
    if (names.size() > 1) continue;
    std::vector<std::string_view> quoted = lines(errors);
    quoted.resize(std::min(quoted.size(), most_lines_quoted));
    output = join({quoted.begin(), quoted.end()}, "\n");
  }
  return as_warning(
      {.code = code::not_scanned,
       .problem = fmt::format("Clang cannot parse {}, so {} only the untyped API",
                              list_in_words(names, most_sources_named),
                              names.size() == 1 ? "its module has" : "their modules have"),
       .helps = {"hide what only nvcc accepts with `#ifdef __NVCC__`",
                 "or do without the scanner: NO_SCAN in cubinet_add_bundle"},
       .output = output});
}

}  // namespace

std::string errors_in(const std::vector<SharedView>& views) {
  if (views.empty()) return "there is no scanner";
  const auto failed = std::ranges::find_if(views, [](auto& v) { return !v.view.errors.empty(); });
  return failed == views.end() ? "" : failed->view.errors;
}

ScanResults check_scans(const Manifest& manifest, const std::vector<std::vector<SharedView>>& views,
                        const fs::path& directory, const std::string& header_name) {
  std::vector<const Variant*> variants;
  std::vector<ScannedModule> modules;
  for (const Module& module : manifest.modules) {
    ScannedModule& scanned = modules.emplace_back(&module, true);
    for (const Variant& variant : module.variants) {
      const std::vector<SharedView>& own = views.at(variants.size());
      variants.push_back(&variant);
      if (fleet::is_prebuilt(variant)) continue;
      scanned.was_parsed = scanned.was_parsed && !variant.images.empty() && errors_in(own).empty();
      scanned.add(variant, own);
    }
  }

  ScanResults result;
  for (const ScannedModule& scanned : modules)
    if (scanned.was_parsed && !scanned.kernels.empty())
      append(result.diagnostics, check_sources(scanned, manifest.pools, directory));
  if (std::ranges::any_of(variants, [](auto* variant) { return variant->images.empty(); }))
    return result;

  if (!std::ranges::all_of(modules, &ScannedModule::was_parsed))
    result.diagnostics.push_back(warn_of_unparsed_sources(variants, views));
  if (!header_name.empty())
    result.header = make_typed_header(header_name, modules, result.diagnostics);
  return result;
}

}  // namespace cubinet::bundle
