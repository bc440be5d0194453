#include "toolkit/reserved_flags.h"

#include <map>

#include "toolkit/codes.h"
#include "toolkit/nvcc_options.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

Diagnostic refusal(const std::string& flag, Picks picks, const std::string& location) {
  static const std::map<Picks, std::pair<const char*, const char*>> texts{
      {Picks::targets,
       {"picks targets",
        "remove it; name GPUs in the fleet, and a source's needs with `requires`"}},
      {Picks::phase, {"picks a phase of compilation", "remove it; cubinet runs the phases"}},
      {Picks::output, {"picks an output", "remove it; `cubinet build` names the outputs"}},
      {Picks::device_link,
       {"asks for a device link, which a bundle's modules do not have",
        "remove it, and #include the device functions that the source calls"}},
      {Picks::compression,
       {"picks the compression", "remove it; compression follows the oldest driver in the fleet"}},
      {Picks::joining,
       {"joins images, which a bundle keeps apart",
        "remove it; `--storage compact` also compresses targets against each other"}},
      {Picks::more_flags,
       {"hides flags from the checks and the cache", "list the file's flags in its place"}}};
  const auto [effect, help] = texts.at(picks);
  return {.code = code::reserved_flag,
          .problem = fmt::format("the flag `{}` {}", flag, effect),
          .location = location,
          .helps = {help}};
}

Picks picked_by(const NvccArgument& argument) {
  if (argument.kind == OptionKind::relocatable && argument.value == "false") return Picks::nothing;
  if (argument.kind == OptionKind::ptxas_options)
    for (const std::string_view word : split(argument.value, ",= "))
      if (is_one_of(word, {"-arch", "--gpu-name"})) return Picks::targets;
  // `-c=1` is no option, but what it was meant for is plain.
  return find_nvcc_option(argument.name).picks;
}

}  // namespace

void check_flags(const std::vector<std::string>& flags, const std::vector<std::string>& locations,
                 Mistakes& mistakes) {
  // People write `-arch sm_80` as one flag.
  Arguments words;
  for (const std::string& flag : flags) {
    std::string& word = words.emplace_back(trim(flag));
    if (const size_t end = word.find_first_of("= "); end != std::string::npos) word[end] = '=';
  }
  size_t index = 0;
  for (const NvccArgument& argument : parse_nvcc_arguments(words)) {
    std::string flag(trim(flags[index]));
    if (argument.words.size() == 2) flag += ' ' + flags[index + 1];
    if (const Picks picks = picked_by(argument); picks != Picks::nothing)
      mistakes.add(refusal(flag, picks, locations.empty() ? "" : locations[index]));
    index += argument.words.size();
  }
}

}  // namespace cubinet::toolkit
