#include "bundle/build/scanner.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/cache/record.h"
#include "compile/counters.h"
#include "compile/direct_cache.h"
#include "core/target.h"
#include "toolkit/dryrun.h"
#include "toolkit/host_flags.h"
#include "util/diagnostic.h"
#include "util/interrupt.h"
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

}  // namespace

std::optional<fs::path> find_scanner() {
  std::error_code ignored;
  return find_program(fs::read_symlink("/proc/self/exe", ignored).replace_filename("cubinet-scan"));
}

Scanner::Scanner(fs::path program, const compile::CompileJob& job, compile::Pipeline& pipeline)
    : program_(std::move(program)),
      job_(job),
      pipeline_(pipeline),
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
  std::vector<std::string> all;
  all.reserve(flags_.size());
  for (const auto& [architecture, flags] : flags_) all.push_back(architecture);
  std::ranges::sort(all, {},
                    [](const std::string& name) { return std::pair(std::stoi(name), name); });
  return all;
}

facts::View Scanner::ask(const std::string& mode, const std::string& architecture) const {
  compile::Store& store = pipeline_.store();
  const compile::Site site{job_.directory, compile::portable_paths_for(job_, command_), store};
  Arguments arguments{program_, mode};
  arguments.insert(arguments.end(), flags_.at(architecture).begin(), flags_.at(architecture).end());
  arguments.push_back(command_.source);

  const compile::FileTime started = compile::file_time_now();
  Hasher hasher;
  hasher.add("scan 1").add(compile::file_digest(program_, store).value_or(Digest()));
  hasher.add(command_.surroundings).add(site.paths.to_portable(job_.directory.native()));
  // The same command on other text has its own entry, so that branches do not evict each other.
  hasher.add(compile::file_digest(job_.directory / command_.source, store).value_or(Digest()));
  for (const std::string& argument : arguments) hasher.add(site.paths.to_portable(argument));
  const Digest key = hasher.finish();
  if (const auto entry = store.get(key)) {
    compile::RecordReader record(*entry);
    if (compile::check_snapshot(record.view(), site)) {
      store.count(compile::counter::scanner_hits);
      return facts::read_view(site.paths.to_local(record.view()));
    }
  }

  Outcome outcome;
  facts::View view;
  try {
    const compile::Budget::Lease lease(pipeline_.budget());
    outcome = run({arguments, {}, job_.directory});
    view = facts::read_view(outcome.out);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    return {.errors = error.diagnostics().front().problem};
  } catch (const std::exception&) {
    return {.errors = fmt::format("cubinet-scan gave no answer, and ended with status {}\n{}",
                                  outcome.status, outcome.err)};
  }
  store.count(compile::counter::scanner_runs);

  // No snapshot watches for a file that was not found.
  if (view.lacks_a_file || view.files.empty()) return view;
  compile::Reads reads{view.files, view.search_path, view.libraries};
  reads.tools.push_back(program_);
  reads.preamble = compile::directives_in(arguments);
  if (const auto snapshot = compile::take_snapshot(reads, started, site))
    store.put(
        key,
        compile::RecordWriter().add(*snapshot).add(site.paths.to_portable(outcome.out)).bytes());
  return view;
}

}  // namespace cubinet::bundle
