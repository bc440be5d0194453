#include "audit/report/inspect.h"

#include <algorithm>
#include <map>

#include "audit/codes.h"
#include "audit/read/input_diagnostics.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// Host code reaches its data through signed 32-bit offsets, and the fatbins lie in between.
constexpr uint64_t link_limit = uint64_t{1} << 31;
constexpr uint64_t near_link_limit = link_limit / 4 * 3;

Diagnostic warn_of_link_limit(const FoundFile& file) {
  const uint64_t size = file.device_code_size();
  return as_warning(
      {.code = code::near_link_limit,
       .problem = fmt::format("`{}` has {} of device code, {}% of the 2 GB that one link can hold",
                              file.base_name(), format_bytes(size), size * 100 / link_limit),
       .location = file.path(),
       .notes = {"beyond that, linking fails with `relocation truncated to fit`"},
       .helps = {
           "compress with `-Xfatbin -compress-all`, drop targets that `cubinet plan` does not "
           "ask for, or split the library"}});
}

}  // namespace

bool is_wanted(std::string_view symbol, const InspectOptions& options) {
  return contains(symbol, options.match) || contains(formats::demangle(symbol), options.match);
}

std::vector<KernelTotal> largest_kernels(const Inventory& inventory,
                                         const InspectOptions& options) {
  std::vector<KernelTotal> largest;
  for (const FoundFile& file : inventory.files) {
    std::map<std::string_view, KernelTotal> totals;
    for (const FoundModule& module : file.modules) {
      for (const FoundImage& image : module.images) {
        for (const KernelCopy& copy : image.kernels) {
          const std::string_view symbol = module.kernels[copy.kernel].symbol;
          KernelTotal& total = totals[symbol];
          total = {&file, symbol, total.copies + 1, total.size + copy.size};
        }
      }
    }
    for (const auto& [symbol, total] : totals)
      if (is_wanted(symbol, options)) largest.push_back(total);
  }
  std::ranges::stable_sort(largest, std::greater(), &KernelTotal::size);
  largest.resize(std::min(largest.size(), options.largest));
  return largest;
}

std::vector<Diagnostic> inspect_diagnostics(const Inventory& inventory) {
  std::vector<Diagnostic> diagnostics;
  for (const FoundFile& file : inventory.files) {
    for (const Flaw& flaw : file.flaws) {
      diagnostics.push_back(diagnose(file, flaw));
      if (!flaw.is_fatal()) diagnostics.back().severity = Severity::warning;
    }
    if (file.kind != FileKind::other && file.device_code_size() >= near_link_limit)
      diagnostics.push_back(warn_of_link_limit(file));
  }
  append(diagnostics, remarks_on_inputs(inventory));
  return diagnostics;
}

}  // namespace cubinet::audit
