// A report as one page. Findings are `details` elements, so they open with no script, and the page
// can forbid all scripts and requests, whatever a name may hold.

#include <algorithm>

#include "audit/report/abridged.h"
#include "formats/demangle.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr std::string_view style_sheet =
#include "page.inc"
    ;

constexpr std::string_view host_part = "host code and data";

std::string escaped_printable(std::string_view text) {
  std::string html;
  for (const char c : text)
    html += contains("&<>\"'", {&c, 1}) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return html;
}

std::string escaped(std::string_view text) { return escaped_printable(printable(text)); }

// Sets what stands between backquotes as code, unless a name has one of its own.
std::string prose(std::string_view text) {
  std::string plain = escaped(text);
  if (std::ranges::count(plain, '`') % 2 != 0) return plain;
  std::string html;
  bool is_open = false;
  for (const char c : plain) {
    if (c != '`')
      html += c;
    else
      html += (is_open = !is_open) ? "<code>" : "</code>";
  }
  return html;
}

std::string_view class_of(Style style) {
  constexpr std::string_view classes[] = {"", "", "good", "doubtful", "bad"};
  return classes[static_cast<size_t>(style)];
}

std::string grid_html(const Grid& grid) {
  if (grid.rows.empty()) return fmt::format("<p>{}</p>\n", escaped(grid.title));
  const auto alignment = [&](size_t column) {
    return grid.right_aligned.contains(column) ? "number" : "";
  };
  std::string html = fmt::format("<h2>{}</h2>\n<div class=\"wide\"><table>\n<tr>", grid.title);
  for (size_t i = 0; i < grid.headings.size(); ++i)
    html += fmt::format("<th class=\"{}\">{}</th>", alignment(i), escaped(grid.headings[i]));
  for (const Grid::Row& row : grid.rows) {
    html += "</tr>\n<tr>";
    for (size_t i = 0; i < row.cells.size(); ++i) {
      std::string text = escaped_printable(row.cells[i].text);
      // A browser opens the `details` around a link's target.
      if (row.findings.contains(i))
        text = fmt::format("<a href=\"#finding-{}\">{}</a>", row.findings.at(i), text);
      html += fmt::format("<td class=\"{}{}\">{}</td>", class_of(row.cells[i].style), alignment(i),
                          text);
    }
  }
  return html + "</tr>\n</table></div>\n";
}

// Instantiations of one template count together.
std::string kernels_html(const std::vector<std::string_view>& symbols, Length length) {
  constexpr size_t most = 100;
  std::map<std::string, size_t> counts;
  for (const std::string_view symbol : symbols) ++counts[formats::brief_name(symbol)];
  std::vector<std::pair<std::string, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) { return each.second; });
  if (length == Length::brief && sorted.size() > most) sorted.resize(most);
  std::string html = "<ul class=\"kernels\">";
  for (const auto& [name, count] : sorted)
    html += fmt::format("<li><code>{}</code>{}</li>", escaped(name),
                        count == 1 ? "" : fmt::format(" ({})", count));
  if (sorted.size() < counts.size())
    html += fmt::format("<li>{} more; see --all</li>", counts.size() - sorted.size());
  return html + "</ul>";
}

std::string entry_html(const Entry& entry, size_t number, Length length) {
  constexpr Style styles[] = {Style::bad, Style::doubtful, Style::plain};
  const Diagnostic& finding = entry.diagnostic;
  std::string html = fmt::format(
      R"(<details><summary><span class="{}">{} {}</span>{}</summary><div id="finding-{}">)",
      class_of(styles[static_cast<size_t>(finding.severity)]), finding.severity, finding.code,
      prose(finding.problem), number);
  if (!finding.location.empty())
    html += fmt::format("<p class=\"faint\"><code>{}</code></p>", escaped(finding.location));
  for (const std::string& note : finding.notes) html += fmt::format("<p>{}</p>", prose(note));
  for (const std::string& help : finding.helps)
    html += fmt::format("<p><b>help:</b> {}</p>", prose(help));
  if (entry.kernels.size() > 4) html += kernels_html(entry.kernels, length);
  return html + "</div></details>\n";
}

std::string findings_html(const Report& report, Severity severity, std::string_view heading) {
  std::string entries;
  size_t count = 0;
  for (size_t i = 0; i < report.entries.size(); ++i) {
    if (report.entries[i].diagnostic.severity != severity) continue;
    entries += entry_html(report.entries[i], i, report.length);
    ++count;
  }
  if (count == 0) return {};
  return fmt::format(
      "<h2>{} <span class=\"faint\">{}</span></h2>\n<div class=\"findings\">\n{}</div>\n", heading,
      count, entries);
}

// A hue for each major version, a shade for each minor one, and pale for what is not machine code.
std::string colour_of(const std::string& part) {
  const std::optional<Target> target = parse_target(part);
  if (!target) return part == host_part ? "#a8b0b8" : "#6e7781";
  constexpr int hues[] = {330, 15, 45, 135, 212, 275, 185, 350};
  const int hue = hues[(target->sm / 10 + 3) % std::size(hues)];
  if (target->kind != ImageKind::cubin) return fmt::format("hsl({} 60% 80%)", hue);
  const int shade = 2 * (target->sm % 10) + 7 * static_cast<int>(target->suffix);
  return fmt::format("hsl({} 62% {}%)", hue, 38 + shade);
}

std::vector<std::pair<std::string, uint64_t>> parts_of(const SizeBar& bar) {
  std::vector<std::pair<std::string, uint64_t>> parts;
  uint64_t rest = bar.size;
  for (const TargetTotal& target : bar.targets) {
    parts.emplace_back(target.name, target.stored_size);
    rest -= std::min(rest, target.stored_size);
  }
  parts.emplace_back(host_part, rest);
  return parts;
}

std::string legend_html(const std::vector<SizeBar>& bars) {
  std::map<std::tuple<bool, std::optional<Target>, std::string>, uint64_t> totals;
  for (const SizeBar& bar : bars)
    for (const auto& [name, size] : parts_of(bar))
      totals[{!parse_target(name), parse_target(name), name}] += size;
  // What is too thin to see needs no key.
  const uint64_t least = std::ranges::max(bars, {}, &SizeBar::size).size / 200;
  std::erase_if(totals, [&](const auto& part) { return part.second < least; });
  std::string html = "<ul class=\"legend\">";
  for (const auto& [key, size] : totals) {
    const auto& name = std::get<std::string>(key);
    html += fmt::format(
        "<li><svg><rect width=\"100%\" height=\"100%\" fill=\"{}\"/></svg>{} <span "
        "class=\"faint\">{}</span></li>",
        colour_of(name), escaped(name), format_bytes(size));
  }
  return html + "</ul>\n";
}

std::string sizes_html(const std::vector<SizeBar>& bars) {
  if (bars.empty()) return {};
  const auto largest = static_cast<double>(std::ranges::max(bars, {}, &SizeBar::size).size);
  std::string html = "<h2>Where the bytes go</h2>\n" + legend_html(bars) +
                     "<div class=\"wide\"><table class=\"sizes\">\n";
  for (const SizeBar& bar : bars) {
    html += fmt::format(R"(<tr><td>{}</td><td class="number">{}</td><td><svg role="img">)",
                        escaped(bar.name), format_bytes(bar.size));
    double x = 0;
    for (const auto& [name, size] : parts_of(bar)) {
      const double width = 100 * static_cast<double>(size) / std::max(largest, 1.0);
      html += fmt::format(
          "<rect x=\"{:.3f}%\" width=\"{:.3f}%\" height=\"100%\" fill=\"{}\"><title>{}: "
          "{}</title></rect>",
          x, width, colour_of(name), escaped(name), format_bytes(size));
      x += width;
    }
    html += "</svg></td></tr>\n";
  }
  return html + "</table></div>\n";
}

std::string gaps_html(const std::vector<std::string>& gaps) {
  if (gaps.empty()) return {};
  std::string html = fmt::format("<p>{}</p>\n<ul>\n", gaps_heading);
  for (const std::string& gap : gaps) html += fmt::format("<li>{}</li>\n", prose(gap));
  return html + "</ul>\n";
}

}  // namespace

std::string to_html(const Report& report) {
  std::string html = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{0}</title>\n<style>\n{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n"
      "<p class=\"conclusion {2}\">{3}</p>\n",
      report.title, style_sheet, report.status == Exit::fine ? "good" : "bad",
      prose(report.conclusion));
  for (const Grid& grid : report.grids) {
    html += grid_html(grid);
    if (grid.has_pool_columns) html += gaps_html(report.gaps);
  }
  return html + findings_html(report, Severity::error, "Errors") + sizes_html(report.sizes) +
         findings_html(report, Severity::warning, "Warnings") +
         findings_html(report, Severity::note, "Notes") + "</body>\n</html>\n";
}

}  // namespace cubinet::audit
