#include "toolkit/pip.h"

#include <algorithm>

#include "util/append.h"
#include "util/process.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

// The last by name comes first.
std::vector<fs::path> folders_starting_with(const fs::path& parent, std::string_view start) {
  std::vector<fs::path> folders = list_folder(parent);
  std::erase_if(folders,
                [&](const fs::path& path) { return !path.filename().native().starts_with(start); });
  std::ranges::reverse(folders);
  return folders;
}

// Only Python knows where a shim leads, or what a distribution calls its package folders.
std::vector<fs::path> python_search_path() {
  const auto python = find_program("python3");
  if (!python) return {};
  const Outcome outcome = run({{*python, "-c", "import sys; print(*sys.path, sep='\\n')"}});
  const std::vector<std::string_view> folders = split(outcome.out, "\n");
  return {folders.begin(), folders.end()};
}

}  // namespace

std::vector<fs::path> pip_toolkits_in(const fs::path& folder) {
  std::vector<fs::path> sites{folder};
  for (const fs::path& python : folders_starting_with(folder / "lib", "python3"))
    sites.push_back(python / "site-packages");
  std::vector<fs::path> toolkits;
  for (const fs::path& site : sites)
    for (const fs::path& toolkit : folders_starting_with(site / "nvidia", "cu"))
      if (find_program(toolkit / "bin/nvcc")) toolkits.push_back(toolkit);
  return toolkits;
}

std::vector<fs::path> find_pip_toolkits() {
  const auto value_of = [](const char* name) { return environment_variable(name).value_or(""); };
  std::vector<fs::path> folders;
  const std::string python_path = value_of("PYTHONPATH");
  for (const std::string_view folder : split(python_path, ":")) folders.emplace_back(folder);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE"})
    folders.emplace_back(value_of(variable));
  if (folders.back().empty()) folders.back() = value_of("HOME") + "/.local";
  append(folders, python_search_path());

  std::vector<fs::path> toolkits;
  for (const fs::path& folder : folders)
    if (!folder.empty()) append(toolkits, pip_toolkits_in(folder));
  return toolkits;
}

std::map<std::string, Version> compiler_wheels_of(const fs::path& toolkit) {
  std::map<std::string, Version> wheels;
  if (toolkit.parent_path().filename() != "nvidia") return wheels;
  for (const std::string name : {"nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt"}) {
    // `nvidia_nvvm-13.5.79.dist-info`. Under `--target`, an upgrade leaves the older one there.
    const std::string start = replace_all(name, "-", "_") + '-';
    for (const fs::path& record : folders_starting_with(toolkit / "../..", start))
      if (const auto version = parse_version(record.filename().native().substr(start.size())))
        wheels[name] = std::max(wheels[name], *version);
  }
  return wheels;
}

}  // namespace cubinet::toolkit
