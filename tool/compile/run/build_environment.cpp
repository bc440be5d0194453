#include "compile/run/build_environment.h"

#include "compile/codes.h"
#include "compile/run/shadow_toolkit.h"
#include "fleet/plan/plan.h"
#include "toolkit/stand_ins.h"
#include "toolkit/wrapper.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

struct NamedNvcc {
  std::string variable;
  fs::path path;
};

// CMake lets flags follow the program.
std::string program_of_cudacxx() {
  const std::string value = settings().text("CUDACXX");
  return value.substr(0, value.find(" -"));
}

std::vector<NamedNvcc> nvccs_in_environment() {
  std::vector<NamedNvcc> found;
  const auto add = [&](const char* variable, const std::string& name) {
    if (const auto path = find_program(name); path && !settings().text(variable).empty())
      found.push_back({variable, *path});
  };
  add("CUDACXX", program_of_cudacxx());
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    add(variable, settings().text(variable) + "/bin/nvcc");
  add("PATH", "nvcc");
  return found;
}

// A wrapper that adds a flag or a variable makes another compiler.
bool is_same_nvcc(const fs::path& a, const fs::path& b) {
  const auto behind = [](fs::path nvcc) {
    if (toolkit::is_compiler_cache(nvcc))
      nvcc = toolkit::program_behind_link("nvcc", {}).value_or(nvcc);
    toolkit::Unwrapped call = toolkit::unwrap({nvcc}).value_or(toolkit::Unwrapped{nvcc});
    std::erase_if(call.environment,
                  [](auto& entry) { return entry.first.starts_with("CUBINET_"); });
    return std::tuple(real_path(call.program), call.arguments, call.environment);
  };
  return behind(a) == behind(b);
}

}  // namespace

toolkit::Toolkit toolkit_for_build(const std::string& given, std::vector<Diagnostic>& remarks) {
  if (!given.empty()) return toolkit::find_toolkit(given);
  const std::vector<NamedNvcc> named = nvccs_in_environment();
  // A CUDACXX that does not work is an error.
  const bool is_default =
      named.empty() || (!program_of_cudacxx().empty() && named[0].variable != "CUDACXX");
  toolkit::Toolkit toolkit =
      is_default ? toolkit::find_toolkit() : toolkit::find_toolkit(named[0].path);
  for (const auto& [variable, path] : named)
    if (!is_same_nvcc(path, toolkit.nvcc))
      remarks.push_back(as_warning(
          {.code = code::setting_replaced,
           .problem = fmt::format("the build gets `{}` from {}, and not `{}` from {}", toolkit.nvcc,
                                  is_default ? "CUDACXX" : named[0].variable, path, variable),
           .helps = {"choose a toolkit with `--nvcc`"}}));
  return toolkit;
}

Environment build_environment(const fs::path& shadow_toolkit, const fs::path& launcher,
                              const std::vector<Target>& targets,
                              std::vector<Diagnostic>& remarks) {
  // The launcher is for a project that is told the path of its nvcc.
  Environment variables{{"CMAKE_CUDA_COMPILER_LAUNCHER", launcher}};
  if (!targets.empty()) {
    variables["CUBINET_TARGETS"] = targets_variable(targets);
    variables["CUDAARCHS"] = fleet::cmake_architectures(fleet::without_families(targets));
    variables["TORCH_CUDA_ARCH_LIST"] = fleet::torch_architectures(targets);
  }
  for (const auto& [name, value] : variables)
    if (const std::string old = settings().text(name); !old.empty() && old != value)
      remarks.push_back(as_note(
          {.code = code::setting_replaced,
           .problem = fmt::format("{} is `{}` for this build, in place of `{}`", name, value, old),
           .helps = {fmt::format("to keep yours, start the command with `env {}`",
                                 shell_quote(name + '=' + old))}}));

  const fs::path bin = shadow_toolkit / "bin";
  variables["PATH"] = bin.native() + ':' + environment_variable("PATH").value_or("/usr/bin:/bin");
  variables["CUDA_HOME"] = variables["CUDA_PATH"] = shadow_toolkit;
  variables["CUDACXX"] =
      (bin / "nvcc").native() + settings().text("CUDACXX").substr(program_of_cudacxx().size());
  variables["CUDA_NVCC_EXECUTABLE"] = bin / "nvcc";  // for CMake's FindCUDA
  return variables;
}

}  // namespace cubinet::compile
