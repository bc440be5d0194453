// How a subcommand declares its options and runs.
//
// CLI11 does the parsing. It is slow to compile, so only command.cpp sees it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/usage.h"
#include "util/diagnostic.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace cubinet::cli {

// Names are CLI11's: `-o,--output` for an option and `FILE` for a positional.
class Options {
 public:
  enum class Need { optional, required };

  Options(CLI::App& app, CommandUsage& usage, bool& json) : app_(app), usage_(usage), json_(json) {}

  void example(const std::string& command_lines);
  void flag(const std::string& names, bool& target, const std::string& help);
  void text(const std::string& names, const std::string& placeholder, std::string& target,
            const std::string& help, Need need = Need::optional);
  // An option that takes one value each time it is given, or several positionals.
  void list(const std::string& names, const std::string& placeholder,
            std::vector<std::string>& target, const std::string& help, Need need = Need::optional);
  void number(const std::string& names, size_t& target, const std::string& help);
  // The target's initial value is the default.
  void choice(const std::string& names, std::string& target,
              const std::vector<std::string>& choices, const std::string& help);
  // Adds `--json`, under which an Error is printed as JSON too.
  void json();

 private:
  CLI::App& app_;
  CommandUsage& usage_;
  bool& json_;
};

class Command {
 public:
  Command(std::string command_name, std::string command_summary)
      : name(std::move(command_name)), summary(std::move(command_summary)) {}
  virtual ~Command() = default;

  virtual void declare(Options& options) = 0;
  virtual Exit run() = 0;

  const std::string name;
  const std::string summary;
  bool wants_json = false;
  // If set by declare(), receives everything after `--`, untouched.
  std::vector<std::string>* passed_through = nullptr;
};

struct CommandSet {
  std::string name;
  std::string summary;
  std::string example;
  std::string other_commands;  // where they are, if this program has only some
  std::vector<std::unique_ptr<Command>> commands;
};

// Parses, runs the chosen command, reports what it throws, and returns the exit status.
int run_command_line(const CommandSet& program, std::vector<std::string> arguments);

}  // namespace cubinet::cli
