#include "cli/report_options.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "audit/read/sniff.h"
#include "audit/read/stream.h"
#include "diagnose/logs/code_pages.h"
#include "util/outputs.h"
#include "util/terminal.h"

namespace cubinet::cli {
namespace {

// As when `--sarif dist/*.whl` takes the first wheel for the report's name.
std::string objection_to_report(const fs::path& path) {
  const bool is_code =
      is_file(path) && audit::sniff(MappedFile(path).bytes().substr(
                           0, audit::ByteStream::chunk_size)) != audit::Format::other;
  return is_code ? "is code or an archive" : "";
}

}  // namespace

void ReportOptions::declare(CommandLine& line) {
  line.flag("--all", all, "List every file, finding and kernel");
  line.offer_json();
  line.text("--html", "FILE", html, "Also write a web page; `-` prints it alone");
  line.text("--sarif", "FILE", sarif, "Also write SARIF; `-` prints it alone");
  line.text("--markdown", "FILE", markdown, "Also write a Markdown summary; `-` prints it alone");
}

void ReportOptions::require_one_printed(const CommandLine& line) const {
  const bool prints[] = {line.wants_json(), sarif == "-", markdown == "-", html == "-"};
  if (std::ranges::count(prints, true) > 1)
    misuse("only one report can go to standard output",
           "give `--html`, `--sarif` or `--markdown` a file name");
}

void ReportOptions::refuse_to_overwrite(Strings inputs,
                                        const std::vector<const audit::Inventory*>& inventories,
                                        const JudgingOptions& judging,
                                        const std::string& new_baseline) const {
  KeptFiles kept{std::move(inputs), objection_to_report};
  kept.inputs.insert(kept.inputs.end(), {judging.fleet.file, judging.rules});
  for (const audit::Inventory* inventory : inventories)
    for (const audit::FoundFile& file : inventory->files) kept.inputs.push_back(file.trail[0]);
  Strings outputs{sarif, markdown, html};
  std::ranges::replace(outputs, "-", "");
  util::refuse_to_overwrite(outputs, {.inputs = {judging.baseline}});
  outputs.push_back(new_baseline == "-" ? "" : new_baseline);
  util::refuse_to_overwrite(outputs, kept);
}

void ReportOptions::write(const audit::Report& report, const CommandLine& line) const {
  const auto emit = [](const std::string& path, const std::string& text) {
    if (path == "-")
      print(text);
    else
      write_file(path, text);
  };
  if (!sarif.empty())
    emit(sarif, to_text(audit::to_sarif(report, CUBINET_VERSION, diagnose::from_page)));
  if (!markdown.empty()) emit(markdown, audit::to_markdown(report));
  if (!html.empty()) emit(html, audit::to_html(report));
  if (!line.wants_json() && sarif != "-" && markdown != "-" && html != "-")
    print(audit::to_terminal(report, wants_colour(Stream::output)));
  for (const audit::Entry& entry : report.entries)
    if (audit::is_fatal(entry.diagnostic.code)) util::report(entry.diagnostic);
}

}  // namespace cubinet::cli
