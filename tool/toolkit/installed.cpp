#include "toolkit/installed.h"

#include <set>

#include "toolkit/pip.h"
#include "util/append.h"
#include "util/diagnostic.h"
#include "util/process.h"
#include "util/text.h"

namespace cubinet::toolkit {

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT", "CONDA_PREFIX"})
    if (const auto root = environment_variable(variable); root && !root->empty())
      roots.emplace_back(*root);
  for (const char* parent : {"/usr/local", "/opt"})
    for (const fs::path& path : list_folder(parent))
      if (path.filename().native().starts_with("cuda")) roots.push_back(path);
  return roots;
}

std::vector<fs::path> every_nvcc() {
  std::vector<fs::path> paths;
  const std::string search_path = environment_variable("PATH").value_or("");
  for (const std::string_view folder : split(search_path, ":"))
    paths.push_back(fs::path(folder) / "nvcc");
  for (const fs::path& root : toolkit_roots()) paths.push_back(root / "bin/nvcc");
  for (const fs::path& root : find_pip_toolkits()) paths.push_back(root / "bin/nvcc");
  std::erase_if(paths, [](const fs::path& path) { return !find_program(path); });
  return paths;
}

std::vector<Toolkit> working_toolkits() {
  std::vector<std::optional<fs::path>> names{std::nullopt};
  append(names, every_nvcc());
  std::vector<Toolkit> toolkits;
  std::set<fs::path> seen;  // each nvcc, and each `bin` behind a wrapper
  for (const std::optional<fs::path>& name : names) {
    if (name && !seen.insert(real_path(*name)).second) continue;
    try {
      Toolkit toolkit = find_toolkit(name);
      seen.insert(real_path(toolkit.nvcc));
      if (seen.insert(real_path(toolkit.bin)).second) toolkits.push_back(std::move(toolkit));
    } catch (const Error&) {
      if (!name && !environment_variable("CUDACXX").value_or("").empty()) throw;
    }
  }
  return toolkits;
}

}  // namespace cubinet::toolkit
