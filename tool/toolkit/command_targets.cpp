#include "toolkit/command_targets.h"

#include <algorithm>

#include "util/append.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

bool has_option(const ExpandedCommand& command, std::string_view short_name) {
  return std::ranges::count(command.arguments, short_name, &NvccOption::short_name) > 0;
}

// Empty if there is no way to say them.
std::vector<Target> targets_for_output(const ExpandedCommand& command,
                                       std::vector<Target> targets) {
  const Target oldest = std::ranges::min(targets, {}, &Target::sm);
  if (requested_targets(command).makes_ptx) return {oldest.as(ImageKind::ptx)};
  if (has_option(command, "-cubin")) {
    std::erase_if(targets, [](const Target& target) { return target.kind != ImageKind::cubin; });
    if (targets.size() > 1) return {};
  }
  return targets;
}

}  // namespace

std::string gencode_flag(const Target& target) {
  return fmt::format("-gencode=arch={},code={}", target.as(ImageKind::ptx), target);
}

RequestedTargets requested_targets(const ExpandedCommand& command) {
  Arguments words;
  for (const NvccArgument& argument : command.arguments)
    if (argument.picks == Picks::targets)
      words.push_back(fmt::format("{}={}", argument.short_name, argument.value));
  return {join(words, " "), has_option(command, "-ptx") || has_option(command, "-optix-ir")};
}

Arguments with_default_targets(Arguments arguments, const fs::path& directory,
                               const std::vector<Target>& targets) {
  if (targets.empty()) return arguments;
  const ExpandedCommand command = expand_nvcc_command(arguments, directory);
  if (!requested_targets(command).options.empty() || command.last(OptionKind::input) == nullptr)
    return arguments;
  std::vector<Target> wanted = targets_for_output(command, targets);

  // Beside `-gencode`, a compile asks for LTO by its targets and a link by `-dlto`.
  if (const NvccArgument* lto = command.last(OptionKind::link_time_optimisation);
      lto != nullptr && !command.cuda_sources().empty()) {
    const NvccArgument* phase = command.last(OptionKind::phase);
    if (lto->is_indirect || phase == nullptr || phase->extension != ".o") return arguments;
    std::erase(arguments, lto->name);
    for (Target& target : wanted)
      if (target.kind == ImageKind::cubin) target.kind = ImageKind::lto;
  }
  Arguments all = transformed(wanted, gencode_flag);
  append(all, arguments);
  return all;
}

}  // namespace cubinet::toolkit
