
#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <span>

#include "audit/codes.h"
#include "audit/judge/wording.h"
#include "audit/report/results.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr size_t most_files = 25;
constexpr size_t most_findings = 30;
constexpr size_t pools_side_by_side = 8;

using Cell = Table::Cell;
// The first row holds the headings.
using Grid = std::vector<std::vector<Cell>>;

Cell cell_of(Verdict verdict) {
  const Style troubled = verdict <= Verdict::unknown ? Style::doubtful : Style::bad;
  return {to_string(verdict), verdict == Verdict::native ? Style::good : troubled};
}

std::string summarise(const ModuleCounts& counts) {
  std::vector<std::string> parts;
  const auto add = [&](size_t count, std::string_view what) {
    if (count != 0) parts.push_back(fmt::format("{} {}", count, what));
  };
  add(counts.native, "native");
  add(counts.jit, "jit (" + format_bytes(counts.jit_bytes) +
                      (counts.jit_has_tile_ir ? " to compile)" : " of PTX)"));
  add(counts.unknown, "unknown");
  add(counts.missing, "unusable");
  add(counts.other_generation, "for other GPUs");
  const size_t stubs = counts.stub_kernels + counts.guarded_stub_kernels;
  return join(parts, ", ") + (stubs == 0 ? "" : "; " + count_of(stubs, "stub kernel"));
}

Grid pool_grid(const CheckResult& result) {
  Grid grid{{"pool", "GPU", "driver", "verdict", "modules"}};
  for (const auto& [pool, judged, passes] : result.pools) {
    const std::string target = fmt::format("sm_{}", pool.sm);
    std::string driver = pool.driver_text;
    if (!pool.driver.stated() && judged.least_cuda.known())
      driver = "needs " + driver_name(judged.least_cuda);
    std::string gpu = pool.gpu == pool.name ? target : pool.gpu;
    if (gpu != target && pool.name != target) gpu += " (" + target + ")";
    grid.push_back({pool.name, gpu, driver.empty() ? "-" : driver, cell_of(judged.verdict),
                    summarise(count_modules(judged))});
  }
  return grid;
}

// All the files, or the worst of too many.
std::vector<size_t> files_to_show(const CheckResult& result, Length length) {
  std::vector<size_t> files(result.inventory->files.size());
  std::iota(files.begin(), files.end(), 0);
  if (length == Length::complete || files.size() <= most_files) return files;
  std::ranges::stable_sort(files, std::greater(), [&](size_t file) {
    int badness = 0;
    for (const PoolResult& pool : result.pools)
      badness += static_cast<int>(pool.judged.files[file].verdict);
    return badness;
  });
  files.resize(most_files);
  std::ranges::sort(files);
  return files;
}

std::vector<Grid> grids_of(const CheckResult& result, Length length) {
  std::vector<const PoolResult*> pools;
  for (const PoolResult& pool : result.pools)
    if (!result.no_fleet || pool.judged.verdict != Verdict::fails) pools.push_back(&pool);
  const std::vector<std::string>& names = result.file_names;
  const std::vector<size_t> files = files_to_show(result, length);
  if (result.no_fleet && files.size() == 1) pools.clear();  // the last table is that file's row

  std::vector<Grid> grids;
  for (size_t first = 0; first < pools.size(); first += pools_side_by_side) {
    const auto group =
        std::span(pools).subspan(first, std::min(pools_side_by_side, pools.size() - first));
    Grid& grid = grids.emplace_back(Grid{{Cell("file")}});
    for (const PoolResult* pool : group) grid[0].emplace_back(pool->pool.name);
    for (const size_t file : files) {
      grid.push_back({names[file]});
      for (const PoolResult* pool : group) {
        const FileVerdict& judged = pool->judged.files[file];
        const bool is_moot = judged.verdict == Verdict::native && judged.choices.empty();
        const Cell moot{judged.passed_over ? "not used" : "no kernels"};
        grid.back().push_back(is_moot ? moot : cell_of(judged.verdict));
      }
    }
    if (files.size() < names.size()) {
      grid.push_back({fmt::format("({} more; see --all)", names.size() - files.size())});
      grid.back().resize(grid[0].size(), "");
    }
  }
  grids.push_back(pool_grid(result));
  return grids;
}

// A package may hold one library built ten ways, or a thousand cubins built alike.
std::string likeness(const Finding& finding) {
  if (finding.kernels.empty()) return {};
  const std::vector<std::string>& notes = finding.diagnostic.notes;
  std::string key = to_string(finding.code) + join(finding.diagnostic.helps, "\n");
  for (const size_t pool : finding.pools) key += fmt::format(" {}", pool);
  if (finding.file->modules.size() == 1) return key + notes.back();
  return finding.code == code::needs_jit ? "" : key + notes.front();
}

std::vector<Diagnostic> diagnostics_of(const CheckResult& result, Length length, bool with_fatal) {
  std::vector<Diagnostic> diagnostics;
  std::map<std::string, std::pair<size_t, std::vector<std::string>>> alike;
  for (const Finding& finding : result.findings) {
    if (is_fatal(finding.code) && !with_fatal) continue;
    if (const std::string key = length == Length::brief ? likeness(finding) : ""; !key.empty()) {
      const auto [group, is_new] =
          alike.try_emplace(key, diagnostics.size(), std::vector<std::string>());
      if (!is_new) {
        group->second.second.push_back(
            "`" + result.file_names[finding.file - result.inventory->files.data()] + "`");
        continue;
      }
    }
    Diagnostic& diagnostic = diagnostics.emplace_back(finding.diagnostic);
    for (const AffectedKernel& affected : finding.kernels)
      if (length == Length::complete && affected.kernel)
        diagnostic.output += printable(formats::qualified_name(affected.kernel->symbol)) + '\n';
  }
  for (const auto& [key, group] : alike)
    if (!group.second.empty())
      diagnostics[group.first].notes.push_back("likewise " + list_in_words(group.second, 8));
  return diagnostics;
}

// Returns how many were dropped. Remarks about the whole check stay.
size_t shorten(std::vector<Diagnostic>& diagnostics, Length length) {
  size_t count = 0;
  return std::erase_if(diagnostics, [&](const Diagnostic& diagnostic) {
    return length == Length::brief && !diagnostic.location.empty() && ++count > most_findings;
  });
}

std::string conclusion(const CheckResult& result, size_t not_shown) {
  std::string text;
  if (not_shown != 0)
    text += fmt::format("{} not shown; see --all. ", count_of(not_shown, "finding"));
  if (result.accepted != 0)
    text += fmt::format("{} of the baseline applied. ", count_of(result.accepted, "line"));
  if (result.status == Exit::bad_input) return text + "Failed: some input cannot be read.";
  std::vector<std::string> failing;
  for (const PoolResult& pool : result.pools)
    if (!pool.passes) failing.push_back(pool.pool.name);
  if (result.no_fleet)
    return text +
           fmt::format("{} of {} generations pass. Name the ones that must with --gpu or --fleet.",
                       result.pools.size() - failing.size(), result.pools.size());
  if (failing.empty())
    return text + fmt::format("Passed for {}.", count_of(result.pools.size(), "pool"));
  return text + fmt::format("Failed for {} of {}: {}.", failing.size(),
                            count_of(result.pools.size(), "pool"), list_in_words(failing, 8));
}

std::string as_text(const Grid& grid, bool colour) {
  Table table(transformed(grid[0], &Cell::text));
  for (const auto& row : std::span(grid).subspan(1)) table.add(row);
  return table.render(colour);
}

// Entities, unlike backslashes, mean the same in tables, in HTML and to GitHub's linker of names.
std::string markdown_text(const std::string& printable_text) {
  constexpr std::string_view special = "\\`*_[]<>|&~#@$!:";
  const std::string shown = " " + printable_text + " ";
  std::string text;
  for (size_t at = 1; at + 1 < shown.size(); ++at) {
    const char c = shown[at];
    const bool harmless =
        !contains(special, {&c, 1}) ||
        (c == '_' && is_alphanumeric(shown[at - 1]) && is_alphanumeric(shown[at + 1])) ||
        (c == ':' && shown[at + 1] == ' ');
    text += harmless ? std::string(1, c) : fmt::format("&#{};", int{c});
  }
  return text;
}

std::string as_markdown(const Grid& grid) {
  std::string text;
  for (const auto& row : grid) {
    for (const Cell& cell : row)
      text += fmt::format("| {0}{1}{0} ", cell.style == Style::bad ? "**" : "",
                          markdown_text(cell.text));
    text += "|\n";
    if (&row != grid.data()) continue;
    for (size_t i = 0; i < row.size(); ++i) text += "|---";
    text += "|\n";
  }
  return text;
}

}  // namespace

std::string check_text(const CheckResult& result, Length length, bool colour) {
  std::string text;
  for (const Grid& grid : grids_of(result, length)) text += as_text(grid, colour) + '\n';
  // Unreadable input is an error of the command, and goes to standard error.
  std::vector<Diagnostic> diagnostics = diagnostics_of(result, length, false);
  const size_t not_shown = shorten(diagnostics, length);
  for (const Diagnostic& diagnostic : diagnostics) text += render(diagnostic, colour) + '\n';
  const Style style = result.status == Exit::fine ? Style::good : Style::bad;
  return text + paint(printable(conclusion(result, not_shown)), style, colour) + '\n';
}

std::string check_markdown(const CheckResult& result, Length length) {
  std::vector<Diagnostic> diagnostics = diagnostics_of(result, length, true);
  const size_t not_shown = shorten(diagnostics, length);
  std::string text =
      "## GPU coverage\n\n**" + markdown_text(printable(conclusion(result, not_shown))) + "**\n\n";
  for (const Grid& grid : grids_of(result, length)) text += as_markdown(grid) + '\n';
  // Indented code has no closing mark for a name to imitate.
  for (const Diagnostic& diagnostic : diagnostics) {
    const std::string rendered = render(diagnostic);
    for (const std::string_view line : lines(rendered)) text += fmt::format("    {}\n", line);
    text += '\n';
  }
  return text;
}

}  // namespace cubinet::audit
