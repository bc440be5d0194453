#include "cli/completion.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::cli {
namespace {

Strings candidates_within(const std::vector<Option>& options, const Strings& words) {
  const auto typed = std::prev(words.end());
  if (std::find(words.begin(), typed, "--") != typed) return {};

  // Bash makes three words of `--mode=fa`.
  const auto option_word = std::prev(typed, typed[-1] == "=" ? 2 : 1);
  Strings names{"--help"};
  Strings positional_choices;
  for (const Option& option : options) {
    if (option.is_positional()) positional_choices = option.choices;
    if (option.is_positional() || option.names == "--") continue;
    for (const std::string_view name : split(option.names, ",")) {
      if (name == *option_word && !option.placeholder.empty()) return option.choices;
      if (name.starts_with("--")) names.emplace_back(name);
    }
  }
  return typed->starts_with('-') ? names : positional_choices;
}

}  // namespace

std::string completions(const Program& program, const std::vector<Option>& options,
                        const Strings& words) {
  Strings candidates;
  if (!options.empty())
    candidates = candidates_within(options, words);
  else if (words.size() == 1 && words[0].starts_with('-'))
    candidates = {"--help", "--version"};
  else if (words.size() == 1)
    for (const Command& command : program.commands) candidates.emplace_back(command.name);
  std::string text;
  for (const std::string& word : candidates)
    if (word.starts_with(words.back())) text += word + '\n';
  return text;
}

}  // namespace cubinet::cli
