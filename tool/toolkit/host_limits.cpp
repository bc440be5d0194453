#include "toolkit/host_limits.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "toolkit/codes.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

Outcome dry_run(const Toolkit& toolkit, const Arguments& flags, const fs::path& directory,
                Environment environment = {}) {
  Arguments arguments{toolkit.nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null"};
  append(arguments, flags);
  return run({arguments, std::move(environment), directory});
}

// nvcc writes it as `"/usr/bin"/g++ -D__CUDA_ARCH__=750 ...`.
std::string compiler_in(std::string_view dry_run_text) {
  for (const std::string_view line : lines(dry_run_text))
    if (line.starts_with("#$ ") && contains(line, " -D__CUDACC__ "))
      return replace_all(line.substr(3, line.find(" -") - 3), "\"", "");
  return {};
}

fs::path header_in(std::string_view dry_run_text) {
  const std::string_view includes = text_after(dry_run_text, "#$ INCLUDES=\"-I");
  // A distribution's toolkit keeps its headers with the system's.
  for (const fs::path& folder :
       {fs::path(includes.substr(0, includes.find('"'))), fs::path("/usr/include")})
    if (fs::path header = real_path(folder / "crt/host_config.h"); !header.empty()) return header;
  return {};
}

Fit fit_of(const InstalledCompiler& compiler, const std::vector<HostLimit>& limits) {
  const auto limit = std::ranges::find(limits, compiler.family, &HostLimit::family);
  if (limit == limits.end()) return Fit::unknown;
  return compiler.major <= limit->newest ? Fit::yes : Fit::no;
}

// `g++`, `g++-12` or `clang++-17`; not a cross compiler.
bool names_a_compiler(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_first_of("-0123456789"));
  return (stem == "g++" || stem == "clang++") &&
         name.find_first_not_of("-.0123456789", stem.size()) == std::string_view::npos;
}

// The newest gcc that fits, or else the newest clang.
std::optional<InstalledCompiler> find_fitting(const std::vector<HostLimit>& limits) {
  std::set<fs::path> seen;
  std::vector<InstalledCompiler> fitting;
  const std::string folders = environment_variable("PATH").value_or("") + ":/usr/bin";
  for (const std::string_view folder : split(folders, ":"))
    for (const fs::path& path : list_folder(folder)) {
      if (!names_a_compiler(path.filename().native()) || !seen.insert(real_path(path)).second)
        continue;
      if (InstalledCompiler compiler = identify_host_compiler({path});
          fit_of(compiler, limits) == Fit::yes)
        fitting.push_back(std::move(compiler));
    }
  if (fitting.empty()) return std::nullopt;
  return std::ranges::max(fitting, {},
                          [](auto& c) { return std::tuple(c.family == "gcc", c.major); });
}

// Older toolkits ignore NVCC_CCBIN, and any `-ccbin` outranks it; so try it.
std::string setting_for(const fs::path& compiler, const Toolkit& toolkit, const Arguments& flags,
                        const fs::path& directory) {
  const Outcome tried = dry_run(toolkit, flags, directory, {{"NVCC_CCBIN", compiler}});
  return compiler_in(tried.err) == compiler
             ? "NVCC_CCBIN=" + shell_quote(compiler.native())
             : "NVCC_APPEND_FLAGS=" + shell_quote("-ccbin=" + compiler.native());
}

Diagnostic too_new(const HostFit& host, const Toolkit& toolkit, const Arguments& flags,
                   const fs::path& directory) {
  const auto limits = transformed(host.limits, [](auto& limit) {
    return fmt::format("{} up to {}", limit.family, limit.newest);
  });
  Diagnostic diagnostic{
      .code = code::host_compiler_too_new,
      .problem = fmt::format("{} is too new for CUDA {}", describe(host.compiler), toolkit.version),
      .notes = {fmt::format("this toolkit takes {}, says {}", list_in_words(limits), host.header)}};
  const auto fitting = find_fitting(host.limits);
  if (!fitting) {
    diagnostic.helps = {
        "no compiler on PATH fits; install one and name it with `--ccbin`, or with CUDAHOSTCXX "
        "for CMake",
        "or use a newer toolkit"};
    return diagnostic;
  }
  diagnostic.helps = {
      fmt::format("{} fits: set {}", describe(*fitting),
                  setting_for(fitting->path, toolkit, flags, directory)),
      fmt::format("or give `cubinet build` `--ccbin {0}`; for CMake, set CUDAHOSTCXX={0} and use "
                  "a new build folder",
                  shell_quote(fitting->path.native()))};
  return diagnostic;
}

}  // namespace

std::vector<HostLimit> read_host_limits(std::string_view text) {
  const std::string folded = lowercase(text);
  std::vector<HostLimit> limits;
  if (const auto newest = number_at_start(text_after(folded, "gcc versions later than ")))
    limits.push_back({"gcc", *newest});
  if (const auto beyond = number_at_start(text_after(folded, "clang version must be less than ")))
    limits.push_back({"clang", *beyond - 1});
  return limits;
}

std::string describe(const InstalledCompiler& compiler) {
  if (compiler.family.empty()) return compiler.path;
  return fmt::format("{} {} ({})", compiler.family, compiler.major, compiler.path);
}

HostFit judge_host_compiler(const Toolkit& toolkit, const Arguments& flags,
                            const fs::path& directory) {
  const Outcome outcome = dry_run(toolkit, flags, directory);
  const std::string name = compiler_in(outcome.err);
  if (!outcome.ok() || name.empty())
    return {.fit = Fit::no,
            .problem = Diagnostic{
                .code = code::no_host_compiler,
                .problem = fmt::format("the nvcc of CUDA {} does not get as far as a host compiler",
                                       toolkit.version),
                .helps = {"install g++, or correct NVCC_CCBIN, NVCC_PREPEND_FLAGS and "
                          "NVCC_APPEND_FLAGS"},
                .output = outcome.out + outcome.err}};

  HostFit host{identify_host_compiler({find_program(name).value_or(directory / name)}),
               header_in(outcome.err)};
  host.limits = read_host_limits(try_read_file(host.header).value_or(""));
  host.fit = fit_of(host.compiler, host.limits);
  if (host.fit == Fit::no) host.problem = too_new(host, toolkit, flags, directory);
  return host;
}

}  // namespace cubinet::toolkit
