#include "audit/place/place_report.h"

#include <algorithm>

#include "audit/report/results.h"
#include "fleet/pool_json.h"
#include "util/append.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

Json placed_pool_json(const PlacedPool& placed) {
  const fleet::Pool& pool = placed.pool;
  Json json = fleet::pool_json(pool, {{"replicas", pool.replicas},
                                      {"cost", or_null(pool.cost)},
                                      {"nodes", pool.nodes},
                                      {"verdict", to_string(placed.verdict)},
                                      {"eligible", placed.eligible()},
                                      {"rank", placed.eligible() ? Json(placed.rank) : Json()},
                                      {"reason", or_null(placed.obstacle)}});
  add_least_driver(json, placed.least_cuda);
  return json;
}

void add_row(Table& table, const PlacedPool& placed) {
  const fleet::Pool& pool = placed.pool;
  const Style style = placed.verdict == Verdict::native ? Style::good : Style::doubtful;
  table.add({placed.eligible() ? std::to_string(placed.rank) : "-", pool.name,
             to_string(pool.target()), pool.driver_text.empty() ? "-" : pool.driver_text,
             pool.memory_mib ? fmt::format("{} MiB", *pool.memory_mib / pool.replicas) : "-",
             Table::Cell(to_string(placed.verdict), placed.eligible() ? style : Style::bad)});
}

std::string pool_table(const Placement& placement) {
  Table table({"Rank", "Pool", "GPU", "Driver", "Memory", "Verdict"});
  for (const PlacedPool* placed : placement.eligible_by_rank()) add_row(table, *placed);
  std::string reasons;
  for (const PlacedPool& placed : placement.pools) {
    if (placed.eligible()) continue;
    add_row(table, placed);
    reasons += printable(fmt::format("Not on `{}`: {}", placed.pool.name, placed.obstacle)) + '\n';
  }
  return table.render() + '\n' + reasons + (reasons.empty() ? "" : "\n");
}

}  // namespace

PlaceReport report_placement(const Placement& placement, const PlaceOptions& options) {
  PlaceReport result{.diagnostics = placement.diagnostics};
  result.json = {{"pools", transformed(placement.pools, placed_pool_json)},
                 {"memory_mib", or_null(placement.memory_mib)}};

  const std::optional<Diagnostic> nowhere = no_eligible_pool(placement);
  if (nowhere) result.diagnostics.push_back(*nowhere);

  const bool is_table = options.format == table_format;
  std::string summaries;
  for (const auto& [name, formats, constrain] : schedulers()) {
    const bool is_asked_for =
        std::ranges::count(formats, options.format, &Scheduler::Format::name) != 0;
    Constraint constraint;
    if (!nowhere && (is_table || is_asked_for)) constraint = constrain(placement, options);
    for (Diagnostic& diagnostic : constraint.diagnostics) {
      if (!is_asked_for) diagnostic.severity = Severity::warning;
      result.diagnostics.push_back(diagnostic);
    }
    result.json[lowercase(name)] = constraint.json;
    if (is_asked_for) result.text = constraint.text;
    if (!constraint.summary.empty())
      summaries.insert(0, fmt::format("{:<11} {}\n", std::string(name) + ':', constraint.summary));
  }
  if (is_table) result.text = pool_table(placement) + summaries;
  result.json["diagnostics"] = to_json(result.diagnostics);
  if (std::ranges::count(result.diagnostics, Severity::error, &Diagnostic::severity) != 0)
    result.status = Exit::finding;
  return result;
}

}  // namespace cubinet::audit
