#include "diagnose/logs/patterns.h"

#include "audit/codes.h"
#include "bundle/codes.h"
#include "diagnose/codes.h"
#include "diagnose/logs/causes.h"
#include "diagnose/logs/code_pages.h"
#include "fleet/codes.h"
#include "fleet/fleet.h"
#include "fleet/plan/plan.h"
#include "toolkit/codes.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" \"'`,.:;()[]<>="));
}

std::optional<Diagnostic> own_code(const Evidence& log) {
  const std::string_view digits = first_word(log.parts[0]);
  std::optional<Diagnostic> cause = digits.size() == 3 ? cause_of_code(digits) : std::nullopt;
  if (cause && contains(log.line, "warning[")) cause->severity = Severity::warning;
  if (cause && contains(log.line, "note[")) cause->severity = Severity::note;
  return cause;
}

std::optional<Diagnostic> loader_status(const Evidence& log) {
  return cause_of_status(fmt::format("cubinet_error_{}", first_word(log.parts[0])));
}

std::optional<Diagnostic> unless_success(const CudaError* error, const LogFacts& facts) {
  return error && error->number != 0 ? std::optional(cause_of(*error, facts)) : std::nullopt;
}

std::optional<Diagnostic> error_name(const Evidence& log) {
  return unless_success(find_cuda_error(first_word(log.parts[0])), log);
}

// CUDA 10.1 changed the numbers, so a name or a message on the same line is better evidence.
LogPattern error_number(std::string_view phrase) {
  const auto cause = [](const Evidence& log) {
    const uint32_t number = whole_number(first_word(log.parts[0])).value_or(0);
    return unless_success(find_cuda_error(static_cast<int>(number)), log);
  };
  return {.phrase = phrase, .cause = cause, .last_resort = true};
}

LogPattern cuda_error(std::string_view phrase, int number) {
  return {.phrase = phrase,
          .cause = [=](const Evidence& log) { return cause_of(*find_cuda_error(number), log); }};
}

LogPattern native_without_gpu(std::string_view phrase) {
  return {phrase, code::bad_architecture,
          "the target is `native`, but the build machine shows no GPU",
          "name the GPUs that must run the code; `cubinet plan --gpu NAME --format cmake` "
          "(or `nvcc`) writes the list",
          "nvcc itself only warns, and builds for its default target, sm_52 or sm_75"};
}

Diagnostic target(const Evidence& log) { return refused_target(log.parts[0], log); }

Diagnostic cmake_list(const Evidence& log) {
  Diagnostic diagnostic = from_page(code::list_refused);
  diagnostic.problem = fmt::format("this CMake does not take `{}` as architectures", log.parts[0]);
  try {
    const std::vector<Target> targets = fleet::parse_architectures(log.parts[0]).targets;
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

Diagnostic feature(const std::string& problem, const std::string& help) {
  return {.code = code::missing_feature,
          .problem = problem,
          .notes = {"ptxas names a line of temporary PTX; `cubinet build` names the source line, "
                    "and the targets that have the feature"},
          .helps = {help}};
}

Diagnostic feature_needs(const Evidence& log) {
  const Target least = parse_target(lowercase(log.parts[0])).value_or(Target{});
  return feature(
      fmt::format("the source uses an instruction that needs {} or later, and is built for an "
                  "older target",
                  log.parts[0]),
      fmt::format("build that file only for such targets (`requires = \"{}\"`), or put the "
                  "instruction under `#if __CUDA_ARCH__ >= {}0`",
                  log.parts[0], least.sm));
}

Diagnostic feature_absent(const Evidence& log) {
  Diagnostic diagnostic =
      feature(fmt::format("the source uses `{}`, which {} lacks", log.parts[0], log.parts[1]),
              "build that file only for the targets that have it, with `cubinet_sources(... "
              "REQUIRES)` in CMake, `requires` in cubinet.toml or nvcc's `-gencode "
              "arch=compute_N,code=sm_N`; or guard the instruction");
  const auto built = parse_target(lowercase(log.parts[1]));
  if (built && built->suffix == Suffix::none && built->sm >= 90)
    diagnostic.notes.insert(
        diagnostic.notes.begin(),
        fmt::format("some instructions need {0}a rather than {0}; `-arch={0}a` is not enough where "
                    "it adds plain PTX, as from CUDA 12.9",
                    *built));
  return diagnostic;
}

Diagnostic ptx_version(const Evidence& log) {
  Diagnostic diagnostic = unreadable_ptx(parse_version(log.parts[0]).value_or(Version{}),
                                         parse_version(log.parts[1]).value_or(Version{}), log);
  diagnostic.helps.emplace_back(
      "if this happened in a build, a ptxas from an older toolkit ran; take it off PATH");
  return diagnostic;
}

Diagnostic ptx_feature(const Evidence& log) {
  const auto toolkit = first_cuda_compiling(parse_version(log.parts[0]).value_or(Version{}));
  return {.code = code::toolkit_too_old,
          .problem = fmt::format("the source uses an instruction of PTX {}, which is newer than "
                                 "the toolkit's",
                                 log.parts[0]),
          .helps = {toolkit ? "build with CUDA " + to_string(*toolkit) + " or later"
                            : "build with a newer toolkit"}};
}

Diagnostic newer_object(const Evidence& log) {
  const auto name = [](std::string_view word) {
    const int number = number_at_start(word).value_or(0);
    return to_string(Version{number / 10, number % 10});
  };
  Diagnostic diagnostic = from_page(code::mixed_toolkits);
  diagnostic.problem = fmt::format("the nvlink of CUDA {} was given an object from CUDA {}",
                                   name(log.parts[1]), name(log.parts[0]));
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

Diagnostic gcc_limit(const Evidence& log) {
  return host_limit("gcc", number_at_start(log.parts[0]).value_or(0), log);
}

Diagnostic clang_limit(const Evidence& log) {
  return host_limit("clang", number_at_start(log.parts[0]).value_or(1) - 1, log);
}

Diagnostic container_needs(const Evidence& log) {
  const Version cuda = read_cuda_version(log.parts[0]);
  return {.code = code::old_driver,
          .problem = fmt::format("the container asks for CUDA {}, which the host's driver lacks",
                                 log.parts[0]),
          .helps = {fmt::format("install {} on the host, or use an image for an earlier CUDA",
                                cuda.known() ? describe_driver_for(cuda) : "a newer driver")}};
}

constexpr std::string_view no_nvcc = "the build finds no CUDA toolkit";

}  // namespace

const std::vector<LogPattern>& log_patterns() {
  static const std::vector<LogPattern> patterns = {
      // cubinet's own diagnostics
      {.phrase = "cb0{}", .cause = own_code},
      // nvcc and NVRTC
      {.phrase = "unsupported gpu architecture {}", .cause = target},
      {.phrase = "value {} is not defined for option gpu-architecture", .cause = target},
      {.phrase = "value {} is not defined for option gpu-name", .cause = target},
      {.phrase = "value {} is not defined for option gpu-code", .cause = target},
      native_without_gpu("cannot find valid gpu for -arch=native"),
      {"support for offline compilation for architectures prior to", code::target_removed,
       "the build names a target that the next major toolkit drops",
       "nothing yet: keep this toolkit while such GPUs must run the code; "
       "`-Wno-deprecated-gpu-targets` hides the warning",
       "", Severity::warning},
      {"invalid value for --gpu-architecture", code::toolkit_too_old,
       "NVRTC, which compiles at run time, comes from a toolkit that lacks this GPU's target"},
      {"fatal : {} is not in keyword=value format", code::bad_architecture,
       "nvcc takes `{0}` for a new field of `-gencode`: write one option for each target"},
      {"is not allowed when compiling for multiple gpu", code::conflicting_targets,
       "PTX, OptiX IR and a cubin each hold one target: give one, as `75-virtual` for CMake's "
       "CUDA_PTX_COMPILATION, or make a fatbin"},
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
      {"entry function {} uses too much shared data ({} bytes, {} max)",
       code::too_much_shared_memory,
       "`{0}` declares {1} bytes of static shared memory, and its target allows {2}"},
      // nvlink
      {"sm arch ( {} ) not found in {}", code::link_lacks_target,
       "`{1}` has no code for {0}, a target of the device link", "",
       "even if the link succeeds, that file's kernels fail on such GPUs"},
      {.phrase = "newer than toolkit ({} vs {})", .cause = newer_object},
      // CMake
      native_without_gpu("cuda_architectures is set to native , but no"),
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
      {"unknown cuda arch ({}) or gpu not supported", code::list_refused,
       "this PyTorch does not know the architecture `{0}`",
       "upgrade PyTorch; or set TORCH_CUDA_ARCH_LIST to the newest that it knows, with `+PTX`",
       "it takes only those that existed at its release, written as in `8.6;9.0+PTX`"},
      {"arch_list[-1] += +ptx", code::list_refused,
       "PyTorch takes its targets from the GPUs of the build machine, and sees none"},
      {"detected cuda version ({}) mismatches the version that was used to compile pytorch ({})",
       code::mixed_toolkits, "nvcc is from CUDA {0}, but this PyTorch needs that of CUDA {1}"},
      {"cuda_home environment variable is not set", code::no_toolkit, no_nvcc},
      // What people quote of CUDA's longer messages
      cuda_error("no kernel image", 209),
      cuda_error("ptx was compiled with an unsupported toolchain", 222),
      cuda_error("driver version is insufficient", 35),
      cuda_error("illegal memory access", 700),
      cuda_error("forward compatibility was attempted", 804),
      // PyTorch
      {"is for sm{}, but was built for sm{}", code::stub_kernels,
       "a kernel for sm{0} was compiled for sm_{1}, where it only prints this message",
       "install or make a build with machine code for this GPU; `cubinet check FILE --gpu NAME` "
       "lists the kernels like it"},
      {.phrase = "is not compatible with the current pytorch", .cause = no_image},
      {.phrase = "pytorch no longer supports this gpu", .cause = no_image},
      {.phrase = "cuda capability supported by this version of pytorch is", .cause = no_image},
      {.phrase = "driver on your system is too old", .cause = insufficient_driver},
      {"found no nvidia driver", code::no_driver},
      {"no cuda gpus are available", code::no_device},
      cuda_error("cannot re-initialize cuda in forked subprocess", 3),
      // The dynamic linker, nvidia-smi and container runtimes
      {"libcuda.so.1: cannot open shared object file", code::no_driver},
      {"libcuda.so: cannot open shared object file", code::no_driver},
      {"libcudart.so.{}: cannot open shared object file", code::mixed_toolkits,
       "the program needs the CUDA {0} runtime, which is not on the library path",
       "install libcudart.so.{0}, or use a build for the major version of CUDA that is installed"},
      {"driver/library version mismatch", code::driver_mismatch},
      {"communicate with the nvidia driver", code::broken_driver,
       "the NVIDIA kernel module is not loaded, as after a kernel upgrade"},
      {.phrase = "unsatisfied condition: cuda>={},", .cause = container_needs},
      // cubinet's loader
      {"there is no nvidia driver", code::no_driver},
      {"is not an nvidia driver: it lacks", code::no_driver},
      {"link stub, not a driver", code::stub_driver},
      {"finds no gpu", code::no_device},
      {"is too old for cubinet s loader", code::old_driver},
      {"kernel {...} has no usable image for gpu {...}, {})", code::no_usable_image,
       "the bundle has no image of the kernel that {2} can run with this driver"},
      {"is left out on purpose for gpu {...}, {})", code::unserved_pool,
       "the kernel's module is optional, and has no variant for {1}"},
      // CUDA's and the loader's errors, by name and by number
      {.phrase = "cuda_error_{}", .cause = error_name},
      {.phrase = "cudaerror{}", .cause = error_name},
      {.phrase = "cubinet_error_{}", .cause = loader_status},
      error_number("cuda error {}"),
      error_number("cuda error : {}"),
      error_number("cuda error = {}"),
      error_number("cuda error code {}"),
      error_number("cuda error code : {}"),
      error_number("cuda error ({})"),
      error_number("cuda runtime error ({})"),
      error_number("cuda driver error : {}"),
      error_number("cuda failure {}"),
      error_number("cuda failure : {}"),
      error_number("curesult {}"),
      error_number("cuinit returned {}"),
      error_number("cuinit failed : {}"),
      error_number("cudagetdevicecount returned {}"),
  };
  return patterns;
}

std::optional<Diagnostic> cause_of(const LogPattern& pattern, Evidence evidence) {
  if (pattern.cause) return pattern.cause(evidence);
  std::vector<std::string>& parts = evidence.parts;
  parts.resize(3);
  const auto fill = [&](std::string_view text) {
    return fmt::format(fmt::runtime(text), parts[0], parts[1], parts[2]);
  };
  Diagnostic cause = from_page(pattern.code);
  if (!pattern.problem.empty()) cause.problem = fill(pattern.problem);
  if (!pattern.help.empty()) cause.helps = {fill(pattern.help)};
  if (!pattern.note.empty()) cause.notes = {fill(pattern.note)};
  cause.severity = pattern.severity;
  return cause;
}

}  // namespace cubinet::diagnose
