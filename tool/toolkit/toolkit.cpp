#include "toolkit/toolkit.h"

#include <algorithm>
#include <future>

#include "toolkit/codes.h"
#include "toolkit/pip.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

constexpr const char* install_help =
    "install the CUDA toolkit, from NVIDIA, as conda-forge's `cuda-nvcc` or as PyPI's "
    "`nvidia-cuda-nvcc`; it needs no GPU";

[[noreturn]] void throw_unusable(const fs::path& nvcc, const std::string& why,
                                 std::string output = {}) {
  throw Error({.code = code::no_toolkit,
               .problem = fmt::format("`{}` is not a working nvcc: {}", nvcc, why),
               .helps = {"name a toolkit's `bin/nvcc` with `--nvcc` or CUDACXX"},
               .output = std::move(output)});
}

// A toolkit's folder, its `bin`, or a folder that pip installed it in will do for the program.
fs::path named_nvcc(const fs::path& name, std::string_view origin) {
  for (const fs::path& candidate : {name, name / "bin/nvcc", name / "nvcc"})
    if (const auto found = find_program(candidate)) return *found;
  if (const auto toolkits = pip_toolkits_in(name); !toolkits.empty())
    return fs::absolute(toolkits.front() / "bin/nvcc");
  throw_error(code::no_toolkit, fmt::format("{} names `{}`, which is not a program", origin, name),
              "give the path of a toolkit's `bin/nvcc`");
}

fs::path locate_nvcc(const std::optional<fs::path>& given, const fs::path& system_toolkit) {
  if (given) return named_nvcc(*given, "`--nvcc`");
  if (const std::string name = environment_variable("CUDACXX").value_or(""); !name.empty())
    return named_nvcc(name, "CUDACXX");
  if (const auto found = find_program("nvcc")) return *found;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const std::string root = environment_variable(variable).value_or(""); !root.empty())
      if (const auto found = find_program(root + "/bin/nvcc")) return *found;
  if (const auto found = find_program(system_toolkit / "bin/nvcc")) return *found;
  if (const auto toolkits = find_pip_toolkits(); !toolkits.empty())
    return fs::absolute(toolkits.front() / "bin/nvcc");
  throw Error(
      {.code = code::no_toolkit,
       .problem = "no CUDA toolkit was found",
       .notes = {"looked for nvcc in CUDACXX, PATH, CUDA_HOME, CUDA_PATH, /usr/local/cuda and "
                 "Python's packages"},
       .helps = {install_help, "or name an installed one with `--nvcc PATH`"}});
}

bool is_in_toolkit(const fs::path& nvcc) {
  return path_exists(nvcc.parent_path() / "nvcc.profile") &&
         path_exists(nvcc.parent_path() / "ptxas");
}

// The user's own flags for nvcc have no bearing on what it can do.
Outcome probe(Arguments arguments) {
  return run(
      {.arguments = std::move(arguments), .unset = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}});
}

// A dry run sees through any wrapper, but starts the host compiler and so is slow.
fs::path find_bin(const fs::path& nvcc) {
  if (is_in_toolkit(nvcc)) return nvcc.parent_path();
  const Outcome outcome = probe({nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null"});
  const std::string_view here = text_after(outcome.err, "#$ _HERE_=");
  if (here.empty()) throw_unusable(nvcc, "it does not say where its toolkit is", outcome.err);
  return fs::absolute(here);
}

std::vector<Target> targets_in_help(std::string_view help) {
  std::vector<Target> targets;
  for (size_t at = 0; (at = help.find("Allowed values", at)) != std::string_view::npos; ++at)
    for (const std::string_view word : split(help.substr(at, help.find("\n\n", at) - at), "'"))
      if (const auto target = parse_target(word); target && target->kind == ImageKind::cubin)
        targets.push_back(*target);
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());
  return targets;
}

Version newest_ptx(const Toolkit& toolkit) {
  if (const auto known = ptx_of_cuda(toolkit.version)) return *known;
  const Outcome outcome = probe({toolkit.bin / "ptxas", "--list-version"});
  Version newest;
  for (const std::string_view word : split(outcome.out, " \n"))
    newest = std::max(newest, parse_version(word).value_or(Version{}));
  if (!newest.known()) throw_unusable(toolkit.nvcc, "its ptxas lists no PTX version", outcome.err);
  return newest;
}

}  // namespace

bool Toolkit::supports(const Target& target) const {
  return std::ranges::binary_search(targets, target.as(ImageKind::cubin));
}

ImageTraits Toolkit::traits(const Target& target, Compression compression) const {
  return {target, version, target.kind == ImageKind::ptx ? ptx : Version{}, compression};
}

Arguments Toolkit::compression_flags(Compression compression) const {
  if (compression == Compression::none) return {"--no-compress"};
  if (!has_compress_mode) return {};
  return {compression == Compression::zstd ? "--compress-mode=balance" : "--compress-mode=speed"};
}

Toolkit find_toolkit(const std::optional<fs::path>& nvcc, const fs::path& system_toolkit) {
  Toolkit toolkit{.nvcc = locate_nvcc(nvcc, system_toolkit)};
  // nvcc looks for its parts beside the name that it was run by, and so fails through a link.
  if (const fs::path real = fs::canonical(toolkit.nvcc);
      !is_in_toolkit(toolkit.nvcc) && is_in_toolkit(real))
    toolkit.nvcc = real;

  auto bin = std::async(std::launch::async, find_bin, toolkit.nvcc);
  auto help = std::async(std::launch::async, probe, Arguments{toolkit.nvcc, "--help"});
  const Outcome version = probe({toolkit.nvcc, "--version"});
  toolkit.full_version = text_after(text_after(version.out, "Cuda compilation tools"), ", V");
  toolkit.version = parse_version(toolkit.full_version).value_or(Version{});
  if (!toolkit.version.known())
    throw_unusable(toolkit.nvcc, "it does not print nvcc's version", version.out + version.err);

  const Outcome helped = help.get();
  toolkit.targets = targets_in_help(helped.out);
  if (toolkit.targets.empty()) throw_unusable(toolkit.nvcc, "it lists no targets", helped.err);
  toolkit.has_compress_mode = contains(helped.out, "\n--compress-mode");
  toolkit.bin = bin.get();
  toolkit.ptx = newest_ptx(toolkit);
  return toolkit;
}

}  // namespace cubinet::toolkit
