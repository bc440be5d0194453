#include "cli/command.h"

#include <CLI/CLI.hpp>

#include "support/interrupt.h"
#include "support/json.h"
#include "support/terminal.h"
#include "support/text.h"

namespace cubinet {
namespace {

using Commands = std::vector<std::unique_ptr<Command>>;

Error usage_error(std::string problem, const std::vector<std::string>& near,
                  const Command* command) {
  Diagnostic diagnostic{.code = Code::usage, .problem = std::move(problem)};
  if (!near.empty()) diagnostic.helps.push_back("did you mean `" + near[0] + "`?");
  diagnostic.helps.push_back("see `cubinet " + (command ? command->name + " " : "") + "--help`");
  return Error(diagnostic);
}

Command* find_command(const Commands& commands, const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-')) return nullptr;
  std::vector<std::string> names;
  for (const auto& command : commands) {
    if (command->name == arguments[0]) return command.get();
    names.push_back(command->name);
  }
  throw usage_error("`" + arguments[0] + "` is not a cubinet command",
                    suggestions(arguments[0], names), nullptr);
}

std::vector<std::string> options_near(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options())
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  const std::vector<std::string> unknown = app.remaining();
  return unknown.empty() ? unknown : suggestions(unknown[0].substr(0, unknown[0].find('=')), names);
}

// Returns false if the command line asked only for help or the version.
bool parse(const Commands& commands, Command* chosen, std::vector<std::string> arguments) {
  CLI::App app("Build, audit and ship multi-architecture CUDA binaries.", "cubinet");
  app.set_version_flag("--version", "cubinet " CUBINET_VERSION);
  app.require_subcommand(0, 1);
  for (const auto& command : commands) {
    Options options(*app.add_subcommand(command->name, command->summary), command->wants_json);
    command->declare(options);
  }

  const auto dashes = std::ranges::find(arguments, "--");
  if (chosen != nullptr && chosen->passed_through != nullptr && dashes != arguments.end()) {
    chosen->passed_through->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw usage_error(error.what(), options_near(chosen ? *app.get_subcommand(chosen->name) : app),
                      chosen);
  }
  if (!chosen) {
    print_error(app.help());
    throw usage_error("no command given", {}, nullptr);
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

void Options::example(const std::string& command_lines) {
  app_.footer("Example:\n  " + replace_all(command_lines, "\n", "\n  "));
}

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  app_.add_flag(names, target, help);
}

void Options::text(const std::string& names, const std::string& placeholder, std::string& target,
                   const std::string& help, Need need) {
  // An empty value is usually an unset shell variable, and must not mean "the default".
  const auto not_empty = [](const std::string& value) {
    return std::string(value.empty() ? "the value is empty" : "");
  };
  app_.add_option(names, target, help)
      ->type_name(placeholder)
      ->check(not_empty)
      ->required(need == Need::required);
}

void Options::list(const std::string& names, const std::string& placeholder,
                   std::vector<std::string>& target, const std::string& help, Need need) {
  // Without extra arguments, CLI11 also leaves a value such as `[a,b]` in one piece.
  CLI::Option* option = app_.add_option(names, target, help)->type_name(placeholder);
  option->required(need == Need::required)->allow_extra_args(!names.starts_with('-'));
}

void Options::number(const std::string& names, size_t& target, const std::string& help) {
  const auto positive = [](const std::string& value) {
    const bool fine = value.find_first_not_of("0123456789") == std::string::npos &&
                      !value.empty() && value[0] != '0' && value.size() < 7;
    return fine ? std::string() : "`" + value + "` is not a number from 1 to 999999";
  };
  app_.add_option(names, target, help)->type_name("N")->check(positive);
}

void Options::choice(const std::string& names, std::string& target,
                     const std::vector<std::string>& choices, const std::string& help) {
  app_.add_option(names, target, target.empty() ? help : help + " (default: " + target + ")")
      ->type_name(join(choices, "|"))
      ->check(CLI::IsMember(choices).description(""));
}

void Options::json() { flag("--json", json_, "Print the result as one JSON object"); }

int run_command_line(const Commands& commands, std::vector<std::string> arguments) {
  Command* chosen = nullptr;
  try {
    chosen = find_command(commands, arguments);
    return parse(commands, chosen, std::move(arguments)) ? static_cast<int>(chosen->run()) : 0;
  } catch (const Interrupted&) {
    report({.code = Code::interrupted, .problem = "interrupted; earlier output is unchanged"});
    exit_as_interrupted();
  } catch (const Error& error) {
    return static_cast<int>(fail(error, chosen));
  } catch (const std::exception& error) {
    return static_cast<int>(
        fail(Error({.code = Code::internal,
                    .problem = std::string("unexpected failure: ") + error.what(),
                    .helps = {"please report this, with the command that caused it"}}),
             chosen));
  }
}

}  // namespace cubinet
