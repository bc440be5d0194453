#include "diagnose/machine/variables.h"

#include <algorithm>

#include "diagnose/codes.h"
#include "fleet/fleet.h"
#include "loader/machine.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

constexpr std::pair<const char*, std::string_view> effects[] = {
    {"CUDACXX", "the nvcc of cubinet and CMake"},
    {"CUDA_HOME", "the toolkit of PyTorch's extensions"},
    {"CUDA_PATH", "a toolkit's folder"},
    {"CUDAToolkit_ROOT", "the toolkit of CMake's FindCUDAToolkit"},
    {"CUDAHOSTCXX", "the host compiler under CMake"},
    {"NVCC_CCBIN", "nvcc's host compiler"},
    {"NVCC_PREPEND_FLAGS", "added to every nvcc command"},
    {"NVCC_APPEND_FLAGS", "added to every nvcc command"},
    {"CUDAARCHS", "CMake's first list of targets"},
    {"TORCH_CUDA_ARCH_LIST", "the targets of PyTorch's extensions"},
    {"LD_LIBRARY_PATH", "searched first for libcuda.so.1"},
    {"LD_PRELOAD", "loaded before every other library"},
    {"CUDA_VISIBLE_DEVICES", "the GPUs that programs see"},
    {"NVIDIA_VISIBLE_DEVICES", "the GPUs that a container is given"},
    {"NVIDIA_DRIVER_CAPABILITIES", "a container gets libcuda only with `compute`"},
    {"CUDA_DEVICE_ORDER", "how GPUs are numbered"},
    {"CUDA_FORCE_PTX_JIT", "1 ignores machine code"},
    {"CUDA_FORCE_JIT", "1 ignores machine code"},
    {"CUDA_DISABLE_PTX_JIT", "1 ignores PTX"},
    {"CUDA_DISABLE_JIT", "1 ignores PTX"},
    {"CUDA_CACHE_DISABLE", "1 compiles PTX again at every start"},
    {"CUDA_CACHE_PATH", "where compiled PTX is kept"},
    {"CUDA_CACHE_MAXSIZE", "how much compiled PTX is kept"},
    {"CUDA_MODULE_LOADING", "whether code loads at the start or at first use"},
    {"CUDA_LAUNCH_BLOCKING", "1 waits for every kernel"},
    {"CUBINET_CACHE_DIR", "cubinet's compile cache"},
    {"CUBINET_BASE_DIR", "the folder that cached paths are relative to"},
    {"CUBINET_JOBS", "compiler stages at once"},
    {"CUBINET_MODE", "how cubinet compiles"},
    {"CUBINET_LOG", "what cubinet's loader prints"},
};

Diagnostic doubt(std::string problem, std::string help) {
  return as_warning(
      {.code = code::doubtful_variable, .problem = std::move(problem), .helps = {std::move(help)}});
}

std::optional<Diagnostic> doubt_list(const char* name, const std::vector<DetectedGpu>& gpus) {
  const std::string list = environment_variable(name).value_or("");
  if (list.empty() || list == "native" || list == "OFF") return std::nullopt;
  try {
    const std::vector<Target> targets = fleet::parse_architectures(list).targets;
    for (const DetectedGpu& gpu : gpus)
      if (!targets.empty() && std::ranges::all_of(targets, [&](const Target& target) {
            return judge_target(target, gpu.device).fit == Fit::no;
          }))
        return doubt(
            fmt::format("{} is `{}`, and nothing built for that runs on the {} here", name, list,
                        gpu.name),
            fmt::format("add sm_{} to it, unless you build for other machines", gpu.device.sm));
  } catch (const Error& error) {
    return doubt(fmt::format("{} cannot be read: {}", name, error.diagnostics()[0].problem),
                 "correct it; `cubinet plan --format cmake` or `torch` writes such a list");
  }
  return std::nullopt;
}

std::optional<Diagnostic> doubt_home(const std::vector<InstalledToolkit>& toolkits) {
  const std::string home = environment_variable("CUDA_HOME").value_or("");
  if (home.empty() || toolkits.empty() || !toolkits[0].is_default) return std::nullopt;
  const toolkit::Toolkit& used = toolkits[0].toolkit;
  const fs::path nvcc = fs::path(home) / "bin/nvcc";
  std::error_code ignored;
  if (fs::equivalent(nvcc, used.nvcc, ignored) || fs::equivalent(nvcc, used.bin / "nvcc", ignored))
    return std::nullopt;
  return doubt(fmt::format("CUDA_HOME is `{}`, but the nvcc in use is `{}` (CUDA {})", home,
                           used.nvcc, used.version),
               "point PATH, CUDACXX and CUDA_HOME at one toolkit; PyTorch follows CUDA_HOME");
}

}  // namespace

std::vector<SetVariable> variables_that_matter() {
  std::vector<SetVariable> variables;
  for (const auto& [name, effect] : effects)
    if (const auto value = environment_variable(name)) variables.push_back({name, *value, effect});
  return variables;
}

const char* variable_forcing_jit() {
  // The first that is set decides.
  for (const char* name : {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"})
    if (const auto value = environment_variable(name)) return value == "1" ? name : nullptr;
  return nullptr;
}

std::vector<Diagnostic> doubtful_variables(const std::vector<InstalledToolkit>& toolkits,
                                           const std::vector<DetectedGpu>& gpus) {
  std::vector<Diagnostic> doubts;
  if (const char* name = variable_forcing_jit())
    doubts.push_back(doubt(fmt::format("{}=1 makes the driver ignore all machine code", name),
                           "unset it, unless you are testing PTX"));
  if (const char* name = loader::variable_disabling_jit())
    doubts.push_back(doubt(fmt::format("{}=1 keeps the driver from compiling PTX", name),
                           "unset it, unless everything has machine code for these GPUs"));
  for (const auto& found : {doubt_list("CUDAARCHS", gpus), doubt_list("TORCH_CUDA_ARCH_LIST", gpus),
                            doubt_home(toolkits)})
    if (found) doubts.push_back(*found);
  return doubts;
}

}  // namespace cubinet::diagnose
