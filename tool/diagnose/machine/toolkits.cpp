#include "diagnose/machine/toolkits.h"

#include <algorithm>
#include <set>

#include "diagnose/codes.h"
#include "toolkit/installed.h"
#include "toolkit/pip.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

// nvcc's wheel asks for the others without a version, so pip gives it the newest.
std::optional<Diagnostic> find_mixed_wheels(const toolkit::Toolkit& toolkit) {
  const fs::path root = real_path(toolkit.bin).parent_path();
  std::vector<std::string> others;
  std::vector<std::string> requirements;
  for (const auto& [name, version] : toolkit::compiler_wheels_of(root)) {
    if (version == toolkit.version) continue;
    others.push_back(name + ' ' + to_string(version));
    requirements.push_back(fmt::format("'{}=={}.*'", name, toolkit.version));
  }
  if (others.empty()) return std::nullopt;
  return Diagnostic{.code = code::mixed_toolkits,
                    .problem = fmt::format("the CUDA {} in `{}` has {}", toolkit.version, root,
                                           list_in_words(others)),
                    .notes = {"the parts of nvcc work only with those of their own release"},
                    .helps = {"install " + join(requirements, " ") + " there with pip"}};
}

}  // namespace

std::vector<InstalledToolkit> find_toolkits(const std::optional<fs::path>& nvcc,
                                            std::vector<Diagnostic>& diagnostics) {
  std::vector<InstalledToolkit> toolkits;
  std::set<fs::path> seen;  // each nvcc, and each `bin` behind a wrapper
  // Only the default can make a build fail.
  const auto note = [&](Diagnostic diagnostic, bool is_error) {
    diagnostic.severity = is_error ? Severity::error : Severity::warning;
    if (std::ranges::count(diagnostics, diagnostic.problem, &Diagnostic::problem) == 0)
      diagnostics.push_back(std::move(diagnostic));
  };
  const auto add = [&](const std::optional<fs::path>& path, bool is_default) {
    toolkit::Toolkit toolkit = toolkit::find_toolkit(path);
    seen.insert(real_path(toolkit.nvcc));
    if (!seen.insert(real_path(toolkit.bin)).second) return;
    toolkit::HostFit host = toolkit::judge_host_compiler(toolkit);
    if (host.problem) note(*host.problem, is_default);
    if (const auto mixed = find_mixed_wheels(toolkit)) note(*mixed, is_default);
    toolkits.push_back({std::move(toolkit), std::move(host), is_default});
  };

  const std::vector<fs::path> others = toolkit::every_nvcc();
  try {
    add(nvcc, true);
  } catch (const Error& error) {
    if (nvcc) throw;
    // A machine that only runs programs needs no toolkit.
    note(error.diagnostics()[0], !environment_variable("CUDACXX").value_or("").empty());
  }
  for (const fs::path& path : others) {
    try {
      if (seen.insert(real_path(path)).second) add(path, false);
    } catch (const Error& error) {
      note(error.diagnostics()[0], false);
    }
  }
  return toolkits;
}

}  // namespace cubinet::diagnose
