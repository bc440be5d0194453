// `cubinet-launch nvcc ARGS...`: stands in for nvcc, with the same output, messages,
// depfile and exit status. Whenever it cannot be sure of that, it becomes nvcc.

#include <malloc.h>
#include <unistd.h>

#include "cli/launcher/help.h"
#include "cli/launcher/output.h"
#include "compile/cache/statistics.h"
#include "compile/codes.h"
#include "compile/pipeline.h"
#include "compile/trace.h"
#include "toolkit/depfile.h"
#include "toolkit/wrapper.h"
#include "util/interrupt.h"
#include "util/settings.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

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

std::nullopt_t leave_to_nvcc(compile::Pipeline& pipeline, const char* reason,
                             const std::string& detail) {
  pipeline.executor().store().count(std::string(compile::counter::plain_nvcc) + reason);
  log(LogLevel::info, "running plain nvcc: " + detail);
  return std::nullopt;
}

void add_to_trace(const compile::Trace& trace) try {
  if (const fs::path file = settings().trace_file(); !file.empty())
    compile::append_trace(file, trace);
} catch (const Error& error) {
  print_error(error.what());
}

// Returns nothing if the command needs plain nvcc.
std::optional<int> compile(compile::Pipeline& pipeline, const compile::CompileJob& job) {
  compile::CompileResult result;
  pipeline.add(job, [&](compile::CompileResult finished) { result = std::move(finished); });
  pipeline.run();
  add_to_trace(pipeline.executor().trace());
  if (const auto failure = pipeline.sccache().failure())
    log(LogLevel::info, "sccache failed, so stages ran without it: " + *failure);
  if (result.not_understood) {
    log(LogLevel::info, "running plain nvcc: " + *result.not_understood);
    return std::nullopt;
  }
  if (const char* reason = "an unusual output"; !can_write_outputs(result))
    return leave_to_nvcc(pipeline, reason, reason);

  write_outputs(result);
  write_all(STDOUT_FILENO, result.out);
  print_error(join(result.messages, ""));
  log(LogLevel::info,
      result.command.source + (result.cached ? ": direct hit" : ": compiled in stages"));
  if (!result.wrapper.empty())
    log(LogLevel::info,
        fmt::format("the effect of `{}` is not known, so it runs every time", result.wrapper));
  return result.status;
}

bool leads_to_nvcc(const fs::path& program, const Arguments& arguments) {
  if (program.filename() == "nvcc") return true;
  const std::optional<toolkit::Unwrapped> call = toolkit::unwrap({program, arguments});
  return call && call->program.filename() == "nvcc";
}

std::optional<int> try_pipeline(const Arguments& command) {
  const auto nvcc = find_program(command[0]);
  const Arguments arguments(command.begin() + 1, command.end());
  if (!nvcc) return std::nullopt;
  if (!leads_to_nvcc(*nvcc, arguments)) {
    log(LogLevel::info, fmt::format("running `{}` itself: it is not known to be nvcc", command[0]));
    return std::nullopt;
  }

  // A mistake in the settings is the user's to hear of, not a reason to be slow in silence.
  const compile::Mode mode = compile::choose_mode();
  const fs::path root = settings().base_folder();
  compile::Pipeline pipeline;
  try {
    // The path that nvcc is run by reaches the names of the toolkit's headers.
    const fs::path program = contains(command[0], "/") ? fs::path(command[0]) : *nvcc;
    return compile(pipeline, {{program, arguments, fs::current_path()}, mode, root});
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    if (cause.code == code::modes_differ) throw;
    // On a full disk, nvcc would write a cut file and report success.
    if (cause.code == code::cannot_write) throw Error(cause, Exit::finding);
    return leave_to_nvcc(pipeline, "a file could not be read or run", cause.problem);
  }
}

int launch(const Arguments& command, char** words) {
  if (command.empty()) {
    print_error(launcher_help(Stream::error));
    return static_cast<int>(Exit::bad_input);
  }
  if (command[0] == "-h" || command[0] == "--help") {
    print(launcher_help(Stream::output));
    return 0;
  }
  if (command[0] == "--version") {
    print("cubinet-launch " CUBINET_VERSION "\n");
    return 0;
  }
  if (const auto status = try_pipeline(command)) return *status;
  throw_if_interrupted();
  execvp(words[0], words);
  throw_error(
      code::cannot_run,
      fmt::format("cannot run `{}`: {}", command[0], std::generic_category().message(errno)),
      "give the compiler first, as in `cubinet-launch nvcc -c kernel.cu`");
}

}  // namespace
}  // namespace cubinet::cli

int main(int argc, char** argv) {
  using namespace cubinet;
  catch_interrupts();
  // Each target's text is megabytes. By default each copy would be new pages from the kernel.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_ARENA_MAX, 1);
  try {
    return cli::launch({argv + 1, argv + argc}, argv + 1);
  } catch (const Interrupted&) {
    exit_as_interrupted();
  } catch (const Error& error) {
    print_error(error.what());
    return static_cast<int>(error.status());
  } catch (const std::exception& error) {
    report({.problem = std::string("unexpected failure: ") + error.what()});
    return static_cast<int>(Exit::bad_input);
  }
}
