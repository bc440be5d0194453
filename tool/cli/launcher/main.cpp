// `cubinet-launch nvcc ARGS...`, or a link named `nvcc`: stands in for nvcc, with the same output,
// messages, depfile and exit status. Whenever it cannot be sure of that, it becomes nvcc.

#include <malloc.h>

#include <algorithm>
#include <array>

#include "cli/launcher/crash.h"
#include "cli/launcher/help.h"
#include "cli/launcher/plain.h"
#include "cli/launcher/staged.h"
#include "compile/codes.h"
#include "toolkit/command_targets.h"
#include "toolkit/stand_ins.h"
#include "toolkit/wrapper.h"
#include "util/append.h"
#include "util/interrupt.h"
#include "util/settings.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

Arguments arguments_of(const Arguments& command) { return {command.begin() + 1, command.end()}; }

// The fleet's targets do not depend on whether the cache can be used.
Arguments plain_command(const Arguments& command, const std::vector<Target>& targets) try {
  Arguments plain{command[0]};
  append(plain, toolkit::with_default_targets(arguments_of(command), working_folder(), targets));
  return plain;
} catch (const toolkit::NotUnderstood&) {
  return command;
}

// After these, plain nvcc would report success: on a full disk, with a cut file.
bool is_final(const Error& error) {
  const Diagnostic& cause = error.diagnostics().front();
  return cause.code == code::modes_differ ||
         std::ranges::any_of(std::array{ENOSPC, EDQUOT, EFBIG, EIO}, [&](int number) {
           return cause.code == code::cannot_write &&
                  contains(cause.problem, std::generic_category().message(number));
         });
}

int stand_in_for_nvcc(const Arguments& command, const fs::path& nvcc,
                      const std::vector<Target>& targets) {
  // A mistake in the settings is the user's to hear of, not a reason to be slow in silence.
  const compile::Mode mode = compile::choose_mode();
  const fs::path root = settings().base_folder();
  const fs::path folder = working_folder();
  const compile::CompileJob job{{nvcc, arguments_of(command), folder}, mode, root};
  auto pipeline = std::make_unique<compile::Pipeline>();
  const Arguments plain = plain_command(command, targets);
  if (folder.empty()) become_nvcc(plain, "the working folder is gone");
  fall_back_on_crash(plain);

  std::string reason;
  std::string detail;
  try {
    return run_in_stages(job, targets, *pipeline);
  } catch (const toolkit::NotUnderstood& obstacle) {
    reason = obstacle.what();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    if (is_final(error)) throw Error(error.diagnostics(), Exit::finding);
    reason = "a file could not be read or run";
    detail = error.diagnostics().front().problem;
  } catch (const std::exception& error) {
    reason = "cubinet failed";
    detail = fmt::format("{}: {}", reason, error.what());
  }
  pipeline.reset();  // saves its counts
  become_nvcc(plain, reason, detail);
}

// Returns whether the `nvcc` of `cubinet run` started us. A wrapper behind that may look for nvcc
// on PATH, and must not find the same script again.
bool leave_shadow_toolkit() {
  Environment& variables = settings().variables;
  const auto shadow = variables.extract(toolkit::shadow_variable);
  if (!shadow) return false;
  const std::string path =
      replace_all(':' + variables["PATH"] + ':', ':' + shadow.mapped() + ':', ":");
  variables["PATH"] = path.substr(1, std::max<size_t>(path.size(), 2) - 2);
  return true;
}

bool wrapper_names_targets(const toolkit::Unwrapped& call) try {
  if (call.scripts.empty()) return false;
  const auto expanded =
      toolkit::expand_nvcc_command(call.arguments, working_folder(), call.environment);
  return !toolkit::requested_targets(expanded).options.empty();
} catch (const toolkit::NotUnderstood&) {
  return false;
}

int launch(const Arguments& command) {
  const bool is_called_nvcc = leave_shadow_toolkit();
  const auto program = find_program(command[0]);
  if (!program)
    throw_error(code::cannot_run,
                fmt::format("cannot run `{}`: there is no such program", command[0]),
                "give the compiler first, as in `cubinet-launch nvcc -c kernel.cu`");
  const std::optional<toolkit::Unwrapped> call = toolkit::unwrap({*program, arguments_of(command)});
  // That launcher will do the work, and count it.
  if (call && call->passes_launcher) replace_process({command});
  if (!is_called_nvcc && program->filename() != "nvcc" &&
      !(call && toolkit::is_nvcc(call->program)))
    become_other_compiler(command);
  // The path that nvcc is run by reaches the names of the toolkit's headers.
  return stand_in_for_nvcc(
      command, contains(command[0], "/") ? fs::path(command[0]) : *program,
      call && wrapper_names_targets(*call) ? std::vector<Target>() : settings().targets());
}

int launch_through_link(Arguments command) {
  const std::string name = fs::path(command[0]).filename();
  const auto program = toolkit::program_behind_link(name, {});
  if (!program)
    throw_error(
        code::cannot_run,
        fmt::format("this link to cubinet-launch is named `{0}`, and PATH has no other `{0}`",
                    name),
        "put the toolkit's `bin` on PATH, after the link's folder");
  toolkit::note_passage_to(*program);
  command[0] = *program;
  return launch(command);
}

int run_launcher(const Arguments& words) {
  if (!fs::path(words.at(0)).filename().native().starts_with(toolkit::launcher_name))
    return launch_through_link(words);
  const Arguments command = arguments_of(words);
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
  if (command[0] == after_crash && command.size() > 1) {
    report(as_warning({.problem = "cubinet-launch crashed, so plain nvcc runs",
                       .helps = {"please report this, with the command that caused it"}}));
    become_nvcc(arguments_of(command), "cubinet crashed");
  }
  return launch(command);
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
    return cli::run_launcher({argv, argv + argc});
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
