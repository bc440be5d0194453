#include "units.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "checkout.h"
#include "compiler.h"
#include "database.h"
#include "util/diagnostic.h"
#include "util/portable_paths.h"
#include "util/text.h"

namespace cubinet::bench {
namespace {

Arguments seven_targets() {
  Arguments targets;
  for (const int sm : {75, 80, 86, 89, 90, 100, 120})
    targets.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", sm));
  targets.emplace_back("-gencode=arch=compute_120,code=compute_120");
  return targets;
}

std::vector<Unit> own_kernels() {
  const std::string nvcc = environment_variable("CUDACXX").value_or(DEFAULT_NVCC);
  std::vector<Unit> units;
  for (const char* folder : {"examples", "kernels"}) {
    const fs::path root = fs::path(SOURCE_DIR) / folder;
    if (!fs::exists(root)) continue;
    for (const fs::path& file : fs::recursive_directory_iterator(root))
      if (file.extension() == ".cu")
        units.push_back({root, file.parent_path(), file.filename(), nvcc, {"-std=c++17", "-O3"}});
  }
  std::ranges::sort(units, {}, &Unit::source_path);
  return units;
}

fs::path folder_of_all(const std::vector<Unit>& units) {
  fs::path root = units.front().directory;
  for (const Unit& unit : units)
    root = common_folder(common_folder(root, unit.directory), unit.source_path().parent_path());
  return root;
}

void set_root(std::vector<Unit>& units, const std::string& chosen) {
  const fs::path root = normal_folder(chosen.empty() ? folder_of_all(units) : fs::absolute(chosen));
  for (Unit& unit : units) {
    if (root == "/" || !is_within(unit.directory, root) || !is_within(unit.source_path(), root))
      throw Error({.code = code::usage,
                   .problem = fmt::format("`{}` cannot be the tree to copy for `{}`", root.native(),
                                          unit.source_path().native()),
                   .helps = {"give `--root` a folder, other than /, that holds both the sources "
                             "and the build directory"}});
    unit.root = root;
  }
}

std::string_view architecture_of(std::string_view target) {
  const size_t start = target.find("arch=compute_");
  if (start == std::string_view::npos) return {};
  return target.substr(start, target.find(',', start) - start);
}

}  // namespace

std::vector<Unit> select_units(const Selection& selection) {
  const bool own = selection.database.empty();
  std::vector<Unit> units;
  std::set<fs::path> seen;
  for (Unit& unit : own ? own_kernels() : read_database(selection.database)) {
    const std::string path = unit.source_path();
    const bool wanted =
        selection.filters.empty() ||
        std::ranges::any_of(selection.filters, [&](auto& part) { return contains(path, part); });
    if (!wanted || units.size() == selection.limit || !seen.insert(path).second) continue;
    if (own || selection.seven_targets) unit.targets = seven_targets();
    unit.nvcc = required_program(selection.nvcc.empty() ? unit.nvcc.native() : selection.nvcc);
    units.push_back(std::move(unit));
  }
  if (units.empty())
    throw Error({.code = code::usage,
                 .problem = "there is no nvcc command to measure",
                 .helps = {"give a compile_commands.json that has `nvcc -c` commands, and a "
                           "`--filter` that is part of their sources' paths"}});
  if (!own) set_root(units, selection.root);
  return units;
}

Arguments without_last_architecture(Arguments targets) {
  if (targets.empty()) return {};
  const std::string last(architecture_of(targets.back()));
  std::erase_if(targets, [&](auto& target) { return architecture_of(target) == last; });
  return targets;
}

}  // namespace cubinet::bench
