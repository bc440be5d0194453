// `cubinet-launch nvcc ARGS...`: stands in for nvcc, with the same output, messages,
// depfile and exit status. Whenever it cannot be sure of that, it becomes nvcc.

#include <fmt/core.h>
#include <unistd.h>

#include <mutex>

#include "compile/pipeline.h"
#include "compile/trace.h"
#include "launch/help.h"
#include "nvcc/depfile.h"
#include "stages/counters.h"
#include "support/diagnostic.h"
#include "support/interrupt.h"
#include "support/terminal.h"
#include "support/text.h"

namespace cubinet {
namespace {

void log(const std::string& message) {
  const std::string level = environment_variable("CUBINET_LOG").value_or("");
  if (level == "info" || level == "debug")
    print_error("cubinet-launch: " + printable(message) + '\n');
}

// nvcc makes no folders, and should be the one to say so.
void write_output(const fs::path& path, std::string_view bytes) {
  if (std::error_code ignored; !fs::is_directory(fs::absolute(path).parent_path(), ignored))
    throw_write_error(path, ENOENT);
  write_file(path, bytes, AtomicFile::Durability::quick);
}

// Returns nothing if the command needs plain nvcc.
std::optional<int> compile(Pipeline& pipeline, CompileJob job) {
  Trace trace;
  std::mutex mutex;
  job.on_stage = [&](const StageTiming& stage, size_t, size_t) {
    const std::scoped_lock lock(mutex);
    trace.push_back(stage);
  };
  CompileResult result;
  pipeline.add(job, [&](CompileResult finished) { result = std::move(finished); });
  pipeline.run();
  if (const auto failure = pipeline.sccache().failure())
    log("sccache failed, so stages ran without it: " + *failure);
  if (result.not_understood) {
    log("running plain nvcc: " + *result.not_understood);
    return std::nullopt;
  }

  // The depfile first: a new object with an old depfile would miss a later edit.
  if (const auto& depfile = result.command.depfile; depfile && result.preprocessed)
    write_output(depfile->path, nvcc_depfile(*depfile, result.includes));
  if (result.status == 0) write_output(result.command.output, result.product);
  write_all(STDOUT_FILENO, result.out);
  print_error(join(result.messages, ""));
  log(result.command.source + (result.cached ? ": direct hit" : ": compiled in stages"));
  if (const std::string file = environment_variable("CUBINET_TRACE").value_or(""); !file.empty()) {
    try {
      append_trace(file, std::move(trace));
    } catch (const Error& error) {
      print_error(error.what());
    }
  }
  return result.status;
}

std::optional<int> try_pipeline(const Arguments& command) {
  const auto nvcc = find_program(command[0]);
  if (!nvcc || nvcc->filename() != "nvcc") return std::nullopt;

  // A mistake in the settings is the user's to hear of, not a reason to be slow in silence.
  const Mode mode = choose_mode();
  const fs::path root = configured_root();
  Pipeline pipeline;
  try {
    return compile(pipeline,
                   {*nvcc, {command.begin() + 1, command.end()}, fs::current_path(), mode, root});
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    if (cause.code == Code::modes_differ) throw;
    pipeline.store().count(std::string(counter::plain_nvcc) +
                           "a file could not be read or written");
    log("running plain nvcc: " + cause.problem);
    return std::nullopt;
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
  throw Error({.code = Code::cannot_run,
               .problem = fmt::format("cannot run `{}`: {}", command[0],
                                      std::generic_category().message(errno)),
               .helps = {"give the compiler first, as in `cubinet-launch nvcc -c kernel.cu`"}});
}

}  // namespace
}  // namespace cubinet

int main(int argc, char** argv) {
  using namespace cubinet;
  catch_interrupts();
  try {
    return launch({argv + 1, argv + argc}, argv + 1);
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
