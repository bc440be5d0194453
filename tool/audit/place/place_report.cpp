#include "audit/place/place_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "audit/report/results.h"
#include "fleet/pool_json.h"
#include "util/process.h"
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

}  // namespace

PlaceReport::PlaceReport(Placement placed, Scheduler wanted)
    : placement(std::move(placed)), diagnostics(placement.diagnostics) {
  if (const auto error = no_eligible_pool(placement)) {
    diagnostics.push_back(*error);
    return;
  }
  const auto take = [&](auto constraint) {
    for (Diagnostic& diagnostic : constraint.diagnostics) {
      if (wanted == Scheduler::any) diagnostic.severity = Severity::warning;
      diagnostics.push_back(diagnostic);
    }
    return constraint.value;
  };
  const bool has_features = std::ranges::any_of(
      placement.pools, [](const PlacedPool& each) { return !each.pool.slurm_features.empty(); });
  if (wanted != Scheduler::slurm) kubernetes = take(node_affinity(placement));
  if (wanted == Scheduler::slurm || (wanted == Scheduler::any && has_features))
    slurm = take(slurm_constraint(placement));
}

Exit PlaceReport::status() const {
  return std::ranges::count(diagnostics, Severity::error, &Diagnostic::severity) == 0
             ? Exit::fine
             : Exit::finding;
}

std::string PlaceReport::table() const {
  Table table({"Rank", "Pool", "GPU", "Driver", "Memory", "Verdict"});
  for (const PlacedPool* placed : placement.eligible_by_rank()) add_row(table, *placed);
  std::string reasons;
  for (const PlacedPool& placed : placement.pools) {
    if (placed.eligible()) continue;
    add_row(table, placed);
    reasons += printable(fmt::format("Not on `{}`: {}", placed.pool.name, placed.obstacle)) + '\n';
  }
  std::string text = table.render() + '\n' + reasons + (reasons.empty() ? "" : "\n");
  if (slurm) text += "Slurm:      " + slurm_options(true) + '\n';
  if (kubernetes) text += "Kubernetes: `--format kubernetes` prints the node affinity\n";
  return text;
}

Json PlaceReport::json() const {
  Json json = {{"pools", Json::array()},
               {"memory_mib", or_null(placement.memory_mib)},
               {"kubernetes", nullptr},
               {"slurm", nullptr},
               {"diagnostics", to_json(diagnostics)}};
  for (const PlacedPool& placed : placement.pools)
    json["pools"].push_back(placed_pool_json(placed));
  if (kubernetes) json["kubernetes"]["affinity"] = to_json(*kubernetes);
  if (slurm)
    json["slurm"] = {{"constraint", slurm->required}, {"prefer", or_null(slurm->preferred)}};
  return json;
}

std::string PlaceReport::slurm_options(bool with_preference) const {
  std::string options = "--constraint=" + shell_quote(slurm->required);
  if (with_preference && !slurm->preferred.empty())
    options += " --prefer=" + shell_quote(slurm->preferred);
  return options;
}

}  // namespace cubinet::audit
