// What a command accepts, as data, for its help and for shell completion.
#pragma once

#include <string>
#include <vector>

namespace cubinet::cli {

struct OptionUsage {
  std::string names;        // `-o,--output`, or `FILE` for a positional
  std::string placeholder;  // empty for a flag
  std::string help;
  std::vector<std::string> choices;
  bool required = false;
  bool repeats = false;

  bool is_positional() const { return !names.starts_with('-'); }
};

struct CommandUsage {
  std::string name;
  std::string summary;
  std::vector<OptionUsage> options;
  std::string example;
  std::string after_dashes;  // a placeholder for what follows `--`, if anything may
};

struct ProgramUsage {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<CommandUsage> commands;
};

}  // namespace cubinet::cli
