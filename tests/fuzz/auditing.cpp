#include "fuzz/auditing.h"

#include <nlohmann/json.hpp>

#include "audit/judge/diff.h"
#include "audit/read/open_images.h"
#include "audit/report/check_report.h"
#include "audit/report/inspect.h"
#include "formats/ar.h"
#include "fuzz/entry_points.h"

namespace cubinet::fuzz {
namespace {

const std::vector<Pool>& pools() {
  static const std::vector<Pool> all =
      parse_gpus({"sm_61", "sm_80@535", "sm_90", "sm_120@580"}).pools;
  return all;
}

Inventory read(std::string_view input, Format format, Detail detail) try {
  LocatedFile file{.found = {.trail = {"input"}, .size = input.size()}};
  ExpansionBudget budget(expansion_limit);
  if (format == Format::ar) {
    ArReader reader(input);
    for (ArMember member; reader.next(member);)
      locate_modules({member.bytes}, Format::elf, file, budget, std::string(member.name));
  } else {
    locate_modules({input}, format, file, budget);
  }
  if (file.modules.empty() && file.found.flaws.empty()) return {};

  open_images(file, {detail, devices_of(pools())}, budget, [](size_t) {});
  for (LocatedModule& module : file.modules) file.found.modules.push_back(std::move(module.found));
  return {.files = {std::move(file.found)}};
} catch (const FormatError&) {
  return {};
} catch (const LimitExceeded&) {
  return {};
}

CheckResult checked(const Inventory& inventory) {
  CheckResult result = check(inventory, pools(), {.tracks_baseline = true});
  require(!inventory.has_fatal_flaw() || result.status != Exit::fine, "damage never passes");
  return result;
}

struct Command {
  Detail detail;
  std::string (*report)(const Inventory&);
};

using In = const Inventory&;
constexpr Command commands[] = {
    {Detail::outline, [](In in) { return inspect_text(in, {.modules = true}, false); }},
    {Detail::resources, [](In in) { return inspect_text(in, {true, true, 3}, false); }},
    {Detail::resources, [](In in) { return to_text(inspect_json(in, {true, true, 3})); }},
    {Detail::verdicts, [](In in) { return check_text(checked(in), Length::brief, false); }},
    {Detail::verdicts, [](In in) { return check_markdown(checked(in), Length::complete); }},
    {Detail::verdicts, [](In in) { return to_text(check_json(checked(in), Length::brief)); }},
    {Detail::verdicts, [](In in) { return to_text(check_sarif(checked(in), "1")); }},
    {Detail::verdicts,
     [](In in) { return diff_text(diff(in, in, pools(), {}, Guards::doubted), false); }}};

}  // namespace

bool audit(std::string_view input, Format format) {
  // One command for each input keeps runs short; the input's mutations reach the others.
  const Command& command = commands[checksum(input) % std::size(commands)];
  const Inventory inventory = read(input, format, command.detail);
  if (inventory.files.empty()) return false;
  require(command.report(inventory).find('\033') == std::string::npos,
          "no escape sequence of the input reaches a report");
  return inventory.files[0].flaws.empty();
}

}  // namespace cubinet::fuzz
