#include "toolkit/command_parts.h"

#include <algorithm>

#include "util/append.h"

namespace cubinet::toolkit {
namespace {

using enum OptionKind;

bool is_about_depfile(const NvccArgument& argument) {
  return argument.kind == depfile || argument.kind == depfile_without_system ||
         argument.kind == depfile_path || argument.kind == depfile_target ||
         argument.kind == depfile_phony_targets;
}

// Those that the parts do not all get.
bool is_dealt_out(const NvccArgument& argument) {
  return argument.kind == input || argument.kind == output || argument.kind == link ||
         argument.kind == language || is_about_depfile(argument);
}

template <typename Test>
Arguments words_of_those(const ExpandedCommand& command, Test is_kept) {
  Arguments words;
  for (const NvccArgument& argument : command.arguments)
    if (!argument.is_indirect && is_kept(argument)) append(words, argument.words);
  return words;
}

CommandParts split_compiles(const ExpandedCommand& command) {
  const auto sources = command.cuda_sources();
  CommandParts parts;
  for (const NvccArgument* source : sources)
    parts.compiles.push_back(words_of_those(
        command, [&](const NvccArgument& each) { return each.kind != input || &each == source; }));
  if (std::ranges::count(command.arguments, input, &NvccOption::kind) > std::ssize(sources))
    parts.rest = words_of_those(
        command, [&](const NvccArgument& each) { return std::ranges::count(sources, &each) == 0; });
  return parts;
}

// nvcc names a depfile, and its target, after the program.
Arguments depfile_names(const ExpandedCommand& command) {
  if (command.last(depfile) == nullptr && command.last(depfile_without_system) == nullptr)
    return {};
  const NvccArgument* program = command.last(output);
  if (program == nullptr || command.sources().size() > 1)
    throw NotUnderstood("a depfile for several sources, or for `a.out`");
  Arguments names;
  if (!command.last(depfile_path))
    append(names, {"-MF", fs::path(program->value).replace_extension(".d")});
  if (!command.last(depfile_target)) append(names, {"-MT", program->value});
  return names;
}

CommandParts split_link(const ExpandedCommand& command,
                        const std::function<fs::path()>& object_folder) {
  const auto sources = command.cuda_sources();
  const NvccArgument* given_language = command.last(language);
  CommandParts parts;
  for (const NvccArgument& argument : command.arguments) {
    if (argument.is_indirect || argument.kind == language || is_about_depfile(argument)) continue;
    if (std::ranges::count(sources, &argument) == 0) {
      append(parts.rest, argument.words);
      continue;
    }
    Arguments compile = words_of_those(command, [&](const NvccArgument& each) {
      return !is_dealt_out(each) || is_about_depfile(each) || &each == &argument ||
             &each == given_language;
    });
    const fs::path object =
        object_folder() / fs::path(argument.value).filename().replace_extension(".o");
    append(compile, depfile_names(command));
    append(compile, {"-c", "-o", object});
    parts.compiles.push_back(std::move(compile));
    parts.rest.push_back(object);
  }
  return parts;
}

}  // namespace

CommandParts split_nvcc_command(const Arguments& arguments, const fs::path& directory,
                                const std::function<fs::path()>& object_folder) {
  const ExpandedCommand command = expand_nvcc_command(arguments, directory);
  const bool is_whole = std::ranges::any_of(command.arguments, [](const NvccArgument& each) {
    return each.kind == uncached || each.lacks_value || (each.is_indirect && is_dealt_out(each));
  });
  if (is_whole || command.cuda_sources().empty()) return {{arguments}};
  if (!command.last(phase)) return split_link(command, object_folder);
  // With several inputs, these are mistakes that nvcc has words for.
  if (command.last(output) != nullptr || command.last(depfile_path) != nullptr)
    return {{arguments}};
  return split_compiles(command);
}

}  // namespace cubinet::toolkit
