#include "audit/judge/exports.h"

#include <algorithm>
#include <map>
#include <set>

#include "audit/codes.h"
#include "audit/judge/wording.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using TargetsByFile = std::map<const FoundFile*, std::set<std::string>>;

// CUB gives every library a kernel that does nothing, whose copies may well be mixed up.
bool does_something(const FoundModule& module, uint32_t kernel) {
  return std::ranges::any_of(
      module.images, [&](const FoundImage& image) { return image.body_of(kernel) > Body::empty; });
}

std::map<std::string_view, TargetsByFile> exported_kernels(const Inventory& inventory) {
  std::map<std::string_view, TargetsByFile> exported;
  for (const FoundFile& file : inventory.files) {
    for (const FoundModule& module : file.modules) {
      const std::vector<std::string> targets = module.target_names();
      for (uint32_t i = 0; i < module.kernels.size(); ++i)
        if (module.kernels[i].exported && does_something(module, i))
          exported[module.kernels[i].symbol][&file].insert(targets.begin(), targets.end());
    }
  }
  return exported;
}

}  // namespace

std::vector<ExportConflict> find_export_conflicts(const Inventory& inventory) {
  if (inventory.files.size() < 2) return {};
  std::map<std::vector<const FoundFile*>, ExportConflict> by_files;
  for (const auto& [symbol, copies] : exported_kernels(inventory)) {
    const auto differs = [&first = copies.begin()->second](const auto& copy) {
      return copy.second != first;
    };
    if (std::ranges::none_of(copies, differs)) continue;
    ExportConflict conflict;
    for (const auto& [file, targets] : copies) {
      conflict.files.push_back(file);
      std::vector<std::string>& names =
          conflict.targets.emplace_back(targets.begin(), targets.end());
      std::ranges::sort(names, {}, parse_target);
    }
    by_files.try_emplace(conflict.files, conflict).first->second.symbols.push_back(symbol);
  }
  return transformed(by_files, [](const auto& entry) { return entry.second; });
}

Diagnostic diagnose(const ExportConflict& conflict) {
  constexpr size_t shown = 4;
  Diagnostic diagnostic =
      as_warning({.code = code::exported_twice, .location = conflict.files[0]->path()});
  std::vector<std::string> names;
  std::set<std::vector<std::string>> lists;
  for (size_t i = 0; i < conflict.files.size(); ++i) {
    names.push_back("`" + conflict.files[i]->base_name() + "`");
    if (lists.insert(conflict.targets[i]).second && lists.size() <= shown)
      diagnostic.notes.push_back(
          fmt::format("{} has {}", conflict.files[i]->path(), join(conflict.targets[i], " ")));
  }
  diagnostic.problem =
      fmt::format("{} export {} under the same name with different targets",
                  list_in_words(names, shown), count_of(conflict.symbols.size(), "kernel"));
  diagnostic.notes.push_back("kernels: " + name_kernels(conflict.symbols));
  diagnostic.notes.emplace_back(
      "in a process that loads more than one, the first can serve the others' launches");
  diagnostic.helps = {
      "build them for the same targets, or hide the kernels with `-Xcompiler -fvisibility=hidden`",
      "if they are alternatives of which a process loads one, check each with `--only GLOB`"};
  return diagnostic;
}

}  // namespace cubinet::audit
