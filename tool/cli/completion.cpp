#include "cli/completion.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::cli {
namespace {

std::vector<std::string> candidates_within(const CommandUsage& command,
                                           const std::vector<std::string>& words) {
  const auto typed = std::prev(words.end());
  if (std::find(words.begin(), typed, "--") != typed) return {};

  // Bash makes three words of `--mode=fa`.
  const auto option_word = std::prev(typed, typed[-1] == "=" ? 2 : 1);
  std::vector<std::string> names{"--help"};
  std::vector<std::string> positional_choices;
  for (const OptionUsage& option : command.options) {
    if (option.is_positional()) {
      positional_choices = option.choices;
      continue;
    }
    for (const std::string_view name : split(option.names, ",")) {
      if (name == *option_word && !option.placeholder.empty()) return option.choices;
      if (name.starts_with("--")) names.emplace_back(name);
    }
  }
  return typed->starts_with('-') ? names : positional_choices;
}

std::vector<std::string> candidates(const ProgramUsage& program,
                                    const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const CommandUsage& command : program.commands) {
    if (words.size() > 1 && command.name == words[0]) return candidates_within(command, words);
    names.push_back(command.name);
  }
  if (words.size() > 1) return {};
  return words[0].starts_with('-') ? std::vector<std::string>{"--help", "--version"} : names;
}

}  // namespace

std::vector<std::string> completions(const ProgramUsage& program,
                                     const std::vector<std::string>& words) {
  if (words.empty()) return {};
  std::vector<std::string> found = candidates(program, words);
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(words.back()); });
  return found;
}

}  // namespace cubinet::cli
