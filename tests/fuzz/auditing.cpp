#include "fuzz/auditing.h"

#include <nlohmann/json.hpp>

#include "audit/judge/diff.h"
#include "audit/read/open_images.h"
#include "audit/report/inspect.h"
#include "audit/report/results.h"
#include "formats/ar.h"
#include "fuzz/entry_points.h"

namespace cubinet::fuzz {
namespace {

const std::vector<fleet::Pool>& pools() {
  static const std::vector<fleet::Pool> all =
      fleet::parse_gpus({"sm_61", "sm_80@535", "sm_90", "sm_120@580"}).pools;
  return all;
}

audit::Inventory read(std::string_view input, audit::Format format, audit::Detail detail) try {
  audit::LocatedFile file{.found = {.trail = {"input"}, .size = input.size()},
                          .reads_host_needs = true};
  audit::ExpansionBudget budget(expansion_limit);
  if (format == audit::Format::ar) {
    formats::ArReader reader(input);
    for (formats::ArMember member; reader.next(member);)
      audit::locate_modules({member.bytes}, audit::Format::elf, file, budget,
                            std::string(member.name));
  } else {
    audit::locate_modules({input}, format, file, budget);
  }
  if (file.modules.empty() && file.found.flaws.empty()) return {};

  audit::open_images(file, {detail, audit::devices_of(pools())}, budget, [](size_t) {});
  for (audit::LocatedModule& module : file.modules)
    file.found.modules.push_back(std::move(module.found));
  return {.files = {std::move(file.found)}};
} catch (const formats::FormatError&) {
  return {};
} catch (const audit::LimitExceeded&) {
  return {};
}

audit::CheckResult checked(const audit::Inventory& inventory) {
  const auto view = inventory.files[0].size % 2 == 0 ? audit::View::strict : audit::View::consumer;
  audit::CheckResult result =
      audit::check(inventory, pools(), {.view = view, .tracks_baseline = true});
  require(!inventory.has_fatal_flaw() || result.status != Exit::fine, "damage never passes");
  return result;
}

std::string rendered(const audit::Inventory& inventory,
                     const std::function<std::string(const audit::Report&)>& render,
                     audit::Length length = audit::Length::brief) {
  return render(check_report(checked(inventory), length));
}

std::string sarif(const audit::Report& report) {
  return to_text(to_sarif(report, "1", [](Code code) { return Diagnostic{code, "meaning"}; }));
}

struct Command {
  audit::Detail detail;
  std::string (*report)(const audit::Inventory&);
};

using In = const audit::Inventory&;
constexpr Command commands[] = {
    {audit::Detail::outline,
     [](In in) { return audit::inspect_text(in, {.modules = true}, false); }},
    {audit::Detail::resources,
     [](In in) { return audit::inspect_text(in, {true, true, 3}, false); }},
    {audit::Detail::resources,
     [](In in) { return to_text(audit::inspect_json(in, {true, true, 3})); }},
    {audit::Detail::verdicts,
     [](In in) { return rendered(in, [](auto& report) { return to_terminal(report, false); }); }},
    {audit::Detail::verdicts,
     [](In in) { return rendered(in, audit::to_markdown, audit::Length::complete); }},
    {audit::Detail::verdicts,
     [](In in) { return to_text(audit::check_json(checked(in), audit::Length::brief)); }},
    {audit::Detail::verdicts, [](In in) { return rendered(in, sarif); }},
    {audit::Detail::verdicts, [](In in) { return rendered(in, audit::to_html); }},
    {audit::Detail::verdicts, [](In in) {
       return to_terminal(diff_report(audit::diff(in, in, pools(), {}), audit::Length::brief),
                          false);
     }}};

}  // namespace

bool audit(std::string_view input, audit::Format format) {
  // One command for each input keeps runs short; the input's mutations reach the others.
  const Command& command = commands[checksum(input) % std::size(commands)];
  const audit::Inventory inventory = read(input, format, command.detail);
  if (inventory.files.empty()) return false;
  require(command.report(inventory).find('\033') == std::string::npos,
          "no escape sequence of the input reaches a report");
  return inventory.files[0].flaws.empty();
}

}  // namespace cubinet::fuzz
