// How a subcommand declares its options and runs. A subcommand is one function:
//
//   Exit run_trace(CommandLine& line) {
//     std::string file;
//     line.text("FILE", "", file, "From CUBINET_TRACE", Need::required);
//     line.parse("cubinet trace trace.json");
//     ...
//
// The same declarations give its help and its shell completion. CLI11 does the parsing; it is slow
// to compile, so only command.cpp sees it.
#pragma once

#include <variant>

#include "util/diagnostic.h"

namespace cubinet::cli {

class CommandLine;
using Strings = std::vector<std::string>;

struct Command {
  std::string_view name;
  Exit (*run)(CommandLine&);
  std::string_view summary;
};

struct Program {
  std::string name;
  std::string summary;
  std::string example;
  std::string other_commands;  // where they are, if this program has only some
  std::vector<Command> commands;
};

enum class Need { optional, required };

struct Option {
  std::string names;        // `-o,--output`, `FILE` for a positional, or `--` for all after that
  std::string placeholder;  // empty for a flag
  std::variant<bool*, size_t*, std::string*, Strings*> target;
  std::string help;
  Need need = Need::optional;
  Strings choices;

  bool is_positional() const { return !names.starts_with('-'); }
};

class CommandLine {
 public:
  CommandLine(const Program& program, Strings arguments);

  void flag(const std::string& names, bool& target, const std::string& help) {
    options_.push_back({names, "", &target, help});
  }
  void number(const std::string& names, size_t& target, const std::string& help) {
    options_.push_back({names, "N", &target, help});
  }
  void text(const std::string& names, const std::string& placeholder, std::string& target,
            const std::string& help, Need need = Need::optional) {
    options_.push_back({names, placeholder, &target, help, need});
  }
  // An option that takes one value each time it is given, or several positionals.
  void list(const std::string& names, const std::string& placeholder, Strings& target,
            const std::string& help, Need need = Need::optional) {
    options_.push_back({names, placeholder, &target, help, need});
  }
  // The target's initial value is the default.
  void choice(const std::string& names, std::string& target, const Strings& choices,
              const std::string& help);
  // The target receives everything after `--`, untouched.
  void after_dashes(const std::string& placeholder, Strings& target) {
    list("--", placeholder, target, "");
  }
  // A paragraph for the help, after the command's summary.
  void add_remark(std::string text) { remark_ = std::move(text); }
  // Under `--json`, an Error is printed as JSON too.
  void offer_json() { flag("--json", json_, "Print the result as one JSON object"); }

  // Fills the targets. Does not return if only help, the version or completions were asked for.
  void parse(const std::string& example);
  bool wants_json() const { return json_; }

  // Runs the command that the arguments name. Throws Error.
  Exit run();

 private:
  [[noreturn]] void refuse(std::string problem, const Strings& near = {}) const;
  std::string help(const std::string& example, bool is_error) const;

  const Program& program_;
  Strings arguments_;
  bool completes_;
  const Command* command_ = nullptr;
  std::vector<Option> options_;
  std::string remark_;
  bool json_ = false;
};

// Runs the command, reports what it throws, and returns the exit status.
int run_program(const Program& program, Strings arguments);

}  // namespace cubinet::cli
