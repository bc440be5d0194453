#include "cli/launcher/staged.h"

#include <unistd.h>

#include <list>

#include "cli/launcher/output.h"
#include "compile/journal.h"
#include "toolkit/command_parts.h"
#include "toolkit/command_targets.h"
#include "toolkit/depfile.h"
#include "util/append.h"
#include "util/diagnostic.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

struct SourceCompile {
  compile::CompileJob job;
  compile::CompileResult result;
};

Writer writer_of(const toolkit::NvccCommand& command) {
  return command.makes_object ? Writer::assembler : Writer::nvidia_tool;
}

bool can_write_outputs(const compile::CompileResult& result) {
  const toolkit::NvccCommand& command = result.command;
  if (command.depfile && !can_write_as(Writer::nvidia_tool, command.depfile->path)) return false;
  return result.wrote_output || can_write_as(writer_of(command), command.output);
}

// The depfile first: a new object with an old depfile would miss a later edit.
void write_outputs(const compile::CompileResult& result) {
  const toolkit::NvccCommand& command = result.command;
  if (command.depfile && result.preprocessed)
    write_as(Writer::nvidia_tool, command.depfile->path,
             toolkit::nvcc_depfile(*command.depfile, result.includes));
  if (result.status == 0 && !result.wrote_output)
    write_as(writer_of(command), command.output, result.product);
}

void add_to_trace(const compile::Trace& trace) try {
  if (const fs::path file = settings().trace_file(); !file.empty())
    compile::append_trace(file, trace);
} catch (const Error& error) {
  print_error(error.what());
}

void compile_all(std::vector<SourceCompile>& compiles, compile::Pipeline& pipeline) {
  for (SourceCompile& each : compiles)
    pipeline.add(each.job,
                 [&each](compile::CompileResult result) { each.result = std::move(result); });
  pipeline.run();
  add_to_trace(pipeline.executor().trace());
  if (const auto failure = pipeline.sccache().failure())
    log(LogLevel::info, "sccache failed, so stages ran without it: " + *failure);
  for (const auto& [job, result] : compiles) {
    if (result.not_understood) throw toolkit::NotUnderstood(*result.not_understood);
    if (!can_write_outputs(result)) throw toolkit::NotUnderstood("an unusual output");
  }
}

void hand_over(const compile::CompileJob& job, const compile::CompileResult& result) {
  write_outputs(result);
  write_all(STDOUT_FILENO, result.out);
  print_error(join(result.messages, ""));
  log(LogLevel::info,
      result.command.source + (result.cached ? ": direct hit" : ": compiled in stages"));
  if (!result.wrapper.empty())
    log(LogLevel::info,
        fmt::format("the effect of `{}` is not known, so it runs every time", result.wrapper));
  compile::JournalEntry entry = compile::journal_entry(job, result);
  entry.targets = result.command.targets;
  compile::add_to_journal(entry);
}

int run_the_rest(const fs::path& nvcc, const Arguments& arguments) {
  Arguments command{nvcc};
  append(command, arguments);
  const Outcome outcome = run({command});
  write_all(STDOUT_FILENO, outcome.out);
  print_error(outcome.err);
  return outcome.status;
}

}  // namespace

int run_in_stages(const compile::CompileJob& command, const std::vector<Target>& targets,
                  compile::Pipeline& pipeline) {
  std::list<TemporaryDirectory> object_folders;
  const toolkit::CommandParts parts = toolkit::split_nvcc_command(
      command.arguments, command.directory, [&] { return object_folders.emplace_back().path(); });
  const auto with_targets = [&](const Arguments& arguments) {
    return toolkit::with_default_targets(arguments, command.directory, targets);
  };
  std::vector<SourceCompile> compiles;
  for (const Arguments& arguments : parts.compiles)
    compiles.emplace_back(SourceCompile{command}).job.arguments = with_targets(arguments);
  compile_all(compiles, pipeline);

  for (const auto& [job, result] : compiles) {
    hand_over(job, result);
    if (result.status != 0) return result.status;
  }
  return parts.rest.empty() ? 0 : run_the_rest(command.nvcc, with_targets(parts.rest));
}

}  // namespace cubinet::cli
