#include "audit/report/unused_code.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "audit/read/input_diagnostics.h"
#include "util/append.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::audit {

std::vector<UnusedInPackage> unused_by_package(const Inventory& inventory,
                                               const fleet::Fleet& fleet, bool keep_ptx,
                                               const std::set<const FoundFile*>& excluded) {
  const std::vector<std::string> names = short_names(inventory);
  std::map<std::string, UnusedCode> by_name;
  for (size_t i = 0; i < names.size(); ++i)
    if (const FoundFile& file = inventory.files[i]; !file.modules.empty())
      by_name[file.package ? file.package->label() : names[i]].add(file, fleet, keep_ptx,
                                                                   excluded.contains(&file));
  std::vector<UnusedInPackage> packages = transformed(
      by_name, [](const auto& each) { return UnusedInPackage{each.first, each.second}; });
  std::ranges::stable_sort(packages, std::greater(), [](auto& each) { return each.code.unused(); });
  return packages;
}

std::string unused_text(const std::vector<UnusedInPackage>& packages, bool colour) {
  constexpr size_t most_rows = 20;
  Table table({"package", "device code", "unused", "prune drops", "NVIDIA's", "out of reach"},
              {1, 2, 3, 4, 5});
  const auto add_row = [&](const std::string& name, const UnusedCode& code) {
    const auto part = [](uint64_t bytes) { return bytes == 0 ? "" : format_bytes(bytes); };
    table.add({name, format_bytes(code.total), format_bytes(code.unused()), part(code.prunable),
               part(code.nvidias), part(code.out_of_reach)});
  };
  UnusedCode all;
  UnusedCode others;
  for (size_t i = 0; i < packages.size(); ++i) {
    all += packages[i].code;
    if (i < most_rows)
      add_row(packages[i].name, packages[i].code);
    else
      others += packages[i].code;
  }
  if (packages.size() > most_rows)
    add_row(fmt::format("{} more", packages.size() - most_rows), others);
  if (packages.size() > 1) add_row("all", all);
  return table.render(colour);
}

Json unused_json(const std::vector<UnusedInPackage>& packages) {
  return transformed(packages, [](const UnusedInPackage& package) {
    return Json{{"package", package.name},         {"device_code_size", package.code.total},
                {"unused", package.code.unused()}, {"prunable", package.code.prunable},
                {"nvidias", package.code.nvidias}, {"out_of_reach", package.code.out_of_reach}};
  });
}

}  // namespace cubinet::audit
