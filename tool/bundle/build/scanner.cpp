#include "bundle/build/scanner.h"

#include <algorithm>

#include "compile/portability.h"
#include "core/target.h"
#include "toolkit/dryrun.h"
#include "toolkit/host_flags.h"
#include "util/append.h"
#include "util/diagnostic.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// These would send the toolkit's headers to builtins that only nvcc has.
bool claims_to_be_nvcc(std::string_view flag) {
  return flag.starts_with("-D__NVCC") ||
         (flag.starts_with("-D__CUDACC_") && !flag.starts_with("-D__CUDACC_VER_"));
}

Arguments flags_for_clang(const toolkit::Stage& preprocessor, const toolkit::StagePlan& plan) {
  const auto toolkit = plan.environment.find("INCLUDES");
  Arguments flags;
  for (const toolkit::StageArgument& argument : preprocessor.parse()) {
    const std::string& flag = argument.words[0];
    // Clang has its own way of including the runtime's header.
    if (!toolkit::host_flag_affects_parsing(flag) || claims_to_be_nvcc(flag) ||
        argument.value == "cuda_runtime.h")
      continue;
    const bool is_toolkits_folder = argument.name == "-I" && toolkit != plan.environment.end() &&
                                    contains(toolkit->second, '"' + flag + '"');
    if (is_toolkits_folder)
      flags.insert(flags.end(), {"-isystem", std::string(argument.value)});
    else
      flags.insert(flags.end(), argument.words.begin(), argument.words.end());
  }
  return flags;
}

facts::View view_in(const Outcome& scanner) try {
  return facts::read_view(scanner.out);
} catch (const std::exception&) {
  return {.errors = fmt::format("cubinet-scan gave no answer, and ended with status {}\n{}",
                                scanner.status, scanner.err)};
}

}  // namespace

std::optional<fs::path> find_scanner() {
  std::error_code ignored;
  return find_program(fs::read_symlink("/proc/self/exe", ignored).replace_filename("cubinet-scan"));
}

Scanner::Scanner(fs::path program, const compile::CompileJob& job, compile::Executor& executor)
    : program_(std::move(program)),
      job_(job),
      executor_(executor),
      command_(toolkit::read_nvcc_command(job.arguments, job.directory)) {
  const toolkit::StagePlan plan =
      toolkit::read_stage_plan(toolkit::run_dryrun(job, command_), job, command_);
  for (const toolkit::Stage& stage : plan.stages)
    if (const auto target = parse_target(stage.target);
        target && stage.tool == toolkit::Tool::preprocessor)
      flags_[architecture_name(*target)] = flags_for_clang(stage, plan);
  if (flags_.empty()) throw toolkit::NotUnderstood("unknown pipeline: no device preprocessor");
}

std::vector<std::string> Scanner::architectures() const {
  std::vector<std::string> all = transformed(flags_, [](const auto& entry) { return entry.first; });
  std::ranges::sort(all, {},
                    [](const std::string& name) { return std::pair(std::stoi(name), name); });
  return all;
}

facts::View Scanner::ask(const std::string& mode, const std::string& architecture) const {
  compile::Store& store = executor_.store();
  Arguments arguments{program_, mode};
  append(arguments, flags_.at(architecture));
  arguments.push_back(command_.source);
  compile::Action action{.program = compile::identify_program("cubinet-scan", {program_}, store),
                         .source = command_.source,
                         .target = "compute_" + architecture,
                         .command = {arguments, {}, job_.directory},
                         .variables = command_.surroundings,
                         .checkout = compile::portable_paths_for(job_, command_)};
  // The same command on other text has its own entry, so that branches do not evict each other.
  action.facts = {{"the source", try_read_file(job_.directory / command_.source).value_or("")},
                  {"the working folder", job_.directory}};
  action.review = [&](compile::ActionResult& result) {
    const facts::View view = view_in(result);
    result.reads = {view.files, view.search_path, view.libraries};
    result.reads->preamble = compile::directives_in(arguments);
    // No snapshot watches for a file that was not found.
    return !view.lacks_a_file && !view.files.empty();
  };
  try {
    return view_in(executor_.run(action));
  } catch (const Error& error) {
    return {.errors = error.diagnostics().front().problem};
  }
}

}  // namespace cubinet::bundle
