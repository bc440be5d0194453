#include "cli/command.h"

#include <CLI/CLI.hpp>

#include "cli/completion.h"
#include "cli/help.h"
#include "util/interrupt.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

Error usage_error(std::string problem, const std::vector<std::string>& near,
                  const CommandSet& program, const Command* command) {
  Diagnostic diagnostic{.code = code::usage, .problem = std::move(problem)};
  if (!near.empty()) diagnostic.helps.push_back("did you mean `" + near[0] + "`?");
  diagnostic.helps.push_back("see `" + program.name + (command ? ' ' + command->name : "") +
                             " --help`");
  if (!command && !program.other_commands.empty())
    diagnostic.notes.push_back(program.other_commands);
  return Error(diagnostic);
}

Command* find_command(const CommandSet& program, const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-')) return nullptr;
  std::vector<std::string> names;
  for (const auto& command : program.commands) {
    if (command->name == arguments[0]) return command.get();
    names.push_back(command->name);
  }
  throw usage_error("`" + arguments[0] + "` is not a " + program.name + " command",
                    suggestions(arguments[0], names), program, nullptr);
}

std::vector<std::string> options_near(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options())
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  const std::vector<std::string> unknown = app.remaining();
  return unknown.empty() ? unknown : suggestions(unknown[0].substr(0, unknown[0].find('=')), names);
}

ProgramUsage declare_commands(const CommandSet& program, CLI::App& app) {
  app.set_version_flag("--version", program.name + " " CUBINET_VERSION);
  app.require_subcommand(0, 1);
  ProgramUsage usage{program.name, program.summary, program.example};
  for (const auto& command : program.commands) {
    CommandUsage& declared =
        usage.commands.emplace_back(CommandUsage{command->name, command->summary});
    Options options(*app.add_subcommand(command->name), declared, command->wants_json);
    command->declare(options);
    if (command->passed_through) declared.after_dashes = "NVCC_FLAG";
  }
  return usage;
}

std::string help_on(const ProgramUsage& usage, const Command* command, Stream stream) {
  const size_t width = std::min<size_t>(terminal_width(stream), 100);
  if (!command) return program_help(usage, width);
  return command_help(usage, *std::ranges::find(usage.commands, command->name, &CommandUsage::name),
                      width);
}

// Returns false if the command line asked only for help, the version or completions.
bool parse(const CommandSet& program, Command* chosen, std::vector<std::string> arguments) {
  CLI::App app;
  const ProgramUsage usage = declare_commands(program, app);
  if (!arguments.empty() && arguments[0] == "--complete") {
    for (const std::string& word : completions(usage, {arguments.begin() + 1, arguments.end()}))
      print(word + '\n');
    return false;
  }

  const auto dashes = std::ranges::find(arguments, "--");
  if (chosen != nullptr && chosen->passed_through != nullptr && dashes != arguments.end()) {
    chosen->passed_through->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    print(std::string(version.what()) + '\n');
    return false;
  } catch (const CLI::CallForHelp&) {
    print(help_on(usage, chosen, Stream::output));
    return false;
  } catch (const CLI::ParseError& error) {
    throw usage_error(error.what(), options_near(chosen ? *app.get_subcommand(chosen->name) : app),
                      program, chosen);
  }
  if (!chosen) {
    print_error(help_on(usage, nullptr, Stream::error));
    throw usage_error("no command given", {}, program, nullptr);
  }
  return true;
}

Exit fail(const Error& error, const Command* command) {
  for (const Diagnostic& diagnostic : error.diagnostics()) report(diagnostic);
  try {
    if (command && command->wants_json) print_json(error.diagnostics());
  } catch (const Error&) {
    return Exit::bad_input;  // standard output itself has failed
  }
  return error.status();
}

}  // namespace

void Options::example(const std::string& command_lines) { usage_.example = command_lines; }

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  usage_.options.push_back({.names = names, .help = help});
  app_.add_flag(names, target);
}

void Options::text(const std::string& names, const std::string& placeholder, std::string& target,
                   const std::string& help, Need need) {
  // An empty value is usually an unset shell variable, and must not mean "the default".
  const auto not_empty = [](const std::string& value) {
    return std::string(value.empty() ? "the value is empty" : "");
  };
  const bool required = need == Need::required;
  usage_.options.push_back({names, placeholder, help, {}, required});
  app_.add_option(names, target)->check(not_empty)->required(required);
}

void Options::list(const std::string& names, const std::string& placeholder,
                   std::vector<std::string>& target, const std::string& help, Need need) {
  const bool required = need == Need::required;
  usage_.options.push_back({names, placeholder, help, {}, required, true});
  // Without extra arguments, CLI11 also leaves a value such as `[a,b]` in one piece.
  app_.add_option(names, target)->required(required)->allow_extra_args(!names.starts_with('-'));
}

void Options::number(const std::string& names, size_t& target, const std::string& help) {
  const auto positive = [](const std::string& value) {
    const bool fine = value.find_first_not_of("0123456789") == std::string::npos &&
                      !value.empty() && value[0] != '0' && value.size() < 7;
    return fine ? std::string() : "`" + value + "` is not a number from 1 to 999999";
  };
  usage_.options.push_back({names, "N", help});
  app_.add_option(names, target)->check(positive);
}

void Options::choice(const std::string& names, std::string& target,
                     const std::vector<std::string>& choices, const std::string& help) {
  usage_.options.push_back({names, join(choices, "|"),
                            target.empty() ? help : help + " (default: " + target + ")", choices});
  app_.add_option(names, target)->check(CLI::IsMember(choices));
}

void Options::json() { flag("--json", json_, "Print the result as one JSON object"); }

int run_command_line(const CommandSet& program, std::vector<std::string> arguments) {
  Command* chosen = nullptr;
  try {
    chosen = find_command(program, arguments);
    return parse(program, chosen, std::move(arguments)) ? static_cast<int>(chosen->run()) : 0;
  } catch (const Interrupted&) {
    report({.code = code::interrupted, .problem = "interrupted; earlier output is unchanged"});
    exit_as_interrupted();
  } catch (const Error& error) {
    return static_cast<int>(fail(error, chosen));
  } catch (const std::exception& error) {
    return static_cast<int>(
        fail(Error({.code = code::internal,
                    .problem = std::string("unexpected failure: ") + error.what(),
                    .helps = {"please report this, with the command that caused it"}}),
             chosen));
  }
}

}  // namespace cubinet::cli
