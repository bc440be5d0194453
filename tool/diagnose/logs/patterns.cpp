#include <fmt/core.h>

#include "bundle/codes.h"
#include "diagnose/codes.h"
#include "diagnose/logs/causes.h"
#include "diagnose/logs/code_pages.h"
#include "diagnose/logs/patterns.h"
#include "fleet/codes.h"
#include "fleet/fleet.h"
#include "fleet/plan/plan.h"
#include "toolkit/codes.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

using Parts = LogRule::Parts;

Diagnostic target(const Parts& parts, const LogFacts& facts) {
  return refused_target(parts[0], facts);
}

Diagnostic deprecated(const Parts& /*parts*/, const LogFacts& /*facts*/) {
  return {.code = code::target_removed,
          .problem = "the build names a target that the next major toolkit drops",
          .helps = {"nothing yet: keep this toolkit while such GPUs must run the code; "
                    "`-Wno-deprecated-gpu-targets` hides the warning"},
          .severity = Severity::warning};
}

Diagnostic native(const Parts& /*parts*/, const LogFacts& /*facts*/) {
  return {
      .code = code::bad_architecture,
      .problem = "the target is `native`, but the build machine shows no GPU",
      .notes = {"nvcc itself only warns, and builds for its default target, sm_52 or sm_75"},
      .helps = {"name the GPUs that must run the code; `cubinet plan --gpu NAME --format cmake` "
                "(or `nvcc`) writes the list"}};
}

Diagnostic cmake_list(const Parts& parts, const LogFacts& /*facts*/) {
  Diagnostic diagnostic = from_page(code::list_refused);
  diagnostic.problem = fmt::format("this CMake does not take `{}` as architectures", parts[0]);
  try {
    const std::vector<Target> targets = fleet::parse_architectures(parts[0]).targets;
    if (const std::string list = fleet::cmake_architectures(targets); contains(list, "f"))
      diagnostic.helps = {"`f` targets need CMake 3.31.8 or 4.0.2",
                          fmt::format("or set CMAKE_CUDA_ARCHITECTURES to OFF, and give nvcc `{}`",
                                      join(fleet::gencode_flags(targets), " "))};
    else if (!list.empty())
      diagnostic.helps = {fmt::format("write `{}`", list)};
  } catch (const Error& error) {
    diagnostic.notes = {error.diagnostics()[0].problem};
  }
  return diagnostic;
}

Diagnostic torch_list(const Parts& parts, const LogFacts& /*facts*/) {
  return {.code = code::list_refused,
          .problem = fmt::format("this PyTorch does not know the architecture `{}`", parts[0]),
          .notes = {"it takes only those that existed at its release, written as in `8.6;9.0+PTX`"},
          .helps = {"upgrade PyTorch; or set TORCH_CUDA_ARCH_LIST to the newest that it knows, "
                    "with `+PTX`"}};
}

Diagnostic feature(const std::string& problem, const std::string& help) {
  return {.code = code::missing_feature,
          .problem = problem,
          .notes = {"ptxas names a line of temporary PTX; `cubinet build` names the source line, "
                    "and the targets that have the feature"},
          .helps = {help}};
}

Diagnostic feature_needs(const Parts& parts, const LogFacts& /*facts*/) {
  const Target least = parse_target(lowercase(parts[0])).value_or(Target{});
  return feature(
      fmt::format("the source uses an instruction that needs {} or later, and is built for an "
                  "older target",
                  parts[0]),
      fmt::format("build that file only for such targets (`requires = \"{}\"`), or put the "
                  "instruction under `#if __CUDA_ARCH__ >= {}0`",
                  parts[0], least.sm));
}

Diagnostic feature_absent(const Parts& parts, const LogFacts& /*facts*/) {
  Diagnostic diagnostic =
      feature(fmt::format("the source uses `{}`, which {} lacks", parts[0], parts[1]),
              "build that file only for the targets that have it, with `cubinet_sources(... "
              "REQUIRES)` in CMake, `requires` in cubinet.toml or nvcc's `-gencode "
              "arch=compute_N,code=sm_N`; or guard the instruction");
  const auto built = parse_target(lowercase(parts[1]));
  if (built && built->suffix == Suffix::none && built->sm >= 90)
    diagnostic.notes.insert(
        diagnostic.notes.begin(),
        fmt::format("some instructions need {0}a rather than {0}; `-arch={0}a` is not enough where "
                    "it adds plain PTX, as from CUDA 12.9",
                    to_string(*built)));
  return diagnostic;
}

Diagnostic ptx_version(const Parts& parts, const LogFacts& facts) {
  Diagnostic diagnostic = unreadable_ptx(parse_version(parts[0]).value_or(Version{}),
                                         parse_version(parts[1]).value_or(Version{}), facts);
  diagnostic.helps.emplace_back(
      "if this happened in a build, a ptxas from an older toolkit ran; take it off PATH");
  return diagnostic;
}

Diagnostic ptx_feature(const Parts& parts, const LogFacts& /*facts*/) {
  const auto toolkit = first_cuda_compiling(parse_version(parts[0]).value_or(Version{}));
  return {.code = code::toolkit_too_old,
          .problem = fmt::format("the source uses an instruction of PTX {}, which is newer than "
                                 "the toolkit's",
                                 parts[0]),
          .helps = {toolkit ? "build with CUDA " + to_string(*toolkit) + " or later"
                            : "build with a newer toolkit"}};
}

Diagnostic newer_object(const Parts& parts, const LogFacts& /*facts*/) {
  const auto name = [](std::string_view word) {
    const int number = number_at_start(word).value_or(0);
    return to_string(Version{number / 10, number % 10});
  };
  Diagnostic diagnostic = from_page(code::mixed_toolkits);
  diagnostic.problem = fmt::format("the nvlink of CUDA {} was given an object from CUDA {}",
                                   name(parts[1]), name(parts[0]));
  return diagnostic;
}

Diagnostic link_target(const Parts& parts, const LogFacts& /*facts*/) {
  Diagnostic diagnostic = from_page(code::link_lacks_target);
  diagnostic.problem =
      fmt::format("`{}` has no code for {}, a target of the device link", parts[1], parts[0]);
  diagnostic.notes = {"even if the link succeeds, that file's kernels fail on such GPUs"};
  return diagnostic;
}

Diagnostic host_limit(std::string_view family, int newest, const LogFacts& facts) {
  Diagnostic diagnostic = from_page(code::host_compiler_too_new);
  diagnostic.problem = fmt::format(
      "the host compiler is too new: {} takes {} up to {}",
      facts.toolkit.known() ? "CUDA " + to_string(facts.toolkit) : "this toolkit", family, newest);
  diagnostic.helps.insert(
      diagnostic.helps.begin(),
      fmt::format("install {0}++-{1}, and set NVCC_APPEND_FLAGS=-ccbin={0}++-{1}; or use a newer "
                  "toolkit",
                  family == "gcc" ? "g" : family, newest));
  return diagnostic;
}

Diagnostic gcc_limit(const Parts& parts, const LogFacts& facts) {
  return host_limit("gcc", number_at_start(parts[0]).value_or(0), facts);
}

Diagnostic clang_limit(const Parts& parts, const LogFacts& facts) {
  return host_limit("clang", number_at_start(parts[0]).value_or(1) - 1, facts);
}

constexpr std::string_view no_nvcc = "the build finds no CUDA toolkit";

constexpr LogRule build_table[] = {
    // nvcc and NVRTC
    {.phrase = "unsupported gpu architecture {}", .cause = target},
    {.phrase = "value {} is not defined for option gpu-architecture", .cause = target},
    {.phrase = "value {} is not defined for option gpu-name", .cause = target},
    {.phrase = "value {} is not defined for option gpu-code", .cause = target},
    {.phrase = "cannot find valid gpu for -arch=native", .cause = native},
    {.phrase = "support for offline compilation for architectures prior to", .cause = deprecated},
    {"invalid value for --gpu-architecture", code::toolkit_too_old,
     "NVRTC, which compiles at run time, comes from a toolkit that lacks this GPU's target"},
    {"fatal : {} is not in keyword=value format", code::bad_architecture,
     "nvcc takes `{0}` for a new field of `-gencode`: write one option for each target"},
    {"same gpu code ( {} ) generated for non family-specific", code::conflicting_targets,
     "{0} was asked for beside its plain target; it runs on the same GPUs, so keep just one"},
    {"incompatible code generation requested: arch= {} , code= {}", code::conflicting_targets,
     "{1} machine code cannot be made from {0} PTX"},
    {.phrase = "gcc versions later than {} are not supported", .cause = gcc_limit},
    {.phrase = "clang version must be less than {} and", .cause = clang_limit},
    {"unsupported gnu version", code::host_compiler_too_new},
    {"unsupported clang version", code::host_compiler_too_new},
    {"failed to preprocess host compiler properties", code::no_host_compiler},
    {"cuda compiler and cuda toolkit headers are incompatible", code::mixed_toolkits},
    {"nvcc: command not found", code::no_toolkit, no_nvcc},
    {"nvcc: not found", code::no_toolkit, no_nvcc},
    // ptxas
    {.phrase = "requires .target {} or higher", .cause = feature_needs},
    {.phrase = "instruction {...} not supported on .target {}", .cause = feature_absent},
    {.phrase = "feature {...} not supported on .target {}", .cause = feature_absent},
    {.phrase = "requires ptx isa .version {} or later", .cause = ptx_feature},
    {.phrase = "unsupported .version {}; current version is {}", .cause = ptx_version},
    {"entry function {} uses too much shared data ({} bytes, {} max)", code::too_much_shared_memory,
     "`{0}` declares {1} bytes of static shared memory, and its target allows {2}"},
    // nvlink
    {.phrase = "sm arch ( {} ) not found in {}", .cause = link_target},
    {.phrase = "newer than toolkit ({} vs {})", .cause = newer_object},
    // CMake
    {.phrase = "cuda_architectures is set to native , but no", .cause = native},
    {.phrase = "cmake_cuda_architectures: {} is not one of the following", .cause = cmake_list},
    {"cmake_cuda_architectures must be non-empty if set", code::list_refused,
     "CMAKE_CUDA_ARCHITECTURES is empty, often in a cache left by a configure that failed"},
    {"cuda_architectures is empty for target {}", code::list_refused,
     "the CMake target `{0}` has no CUDA architectures"},
    {"failed to detect a default cuda architecture", code::no_toolkit,
     "CMake cannot compile with nvcc: it is not on PATH, or refuses the host compiler"},
    {"no cmake_cuda_compiler could be found", code::no_toolkit, no_nvcc},
    {"failed to find nvcc", code::no_toolkit, no_nvcc},
    {"could not find nvcc", code::no_toolkit, no_nvcc},
    // PyTorch's extension builder
    {.phrase = "unknown cuda arch ({}) or gpu not supported", .cause = torch_list},
    {"arch_list[-1] += +ptx", code::list_refused,
     "PyTorch takes its targets from the GPUs of the build machine, and sees none"},
    {"detected cuda version ({}) mismatches the version that was used to compile pytorch ({})",
     code::mixed_toolkits, "nvcc is from CUDA {0}, but this PyTorch needs that of CUDA {1}"},
    {"cuda_home environment variable is not set", code::no_toolkit, no_nvcc},
};

}  // namespace

std::span<const LogRule> build_rules() { return build_table; }

}  // namespace cubinet::diagnose
