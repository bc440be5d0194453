// A placement as a node affinity that Karpenter can start nodes for.
//
// The labels of GPU feature discovery appear only once a node runs, and Karpenter starts none for a
// label that it does not know beforehand. So this tests the GPU's name, or the labels that the
// fleet gives. Karpenter tries the terms in order, which makes them a preference too.

#include <algorithm>

#include "audit/codes.h"
#include "audit/place/affinity.h"
#include "fleet/node_labels.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using Labels = decltype(fleet::Pool::karpenter_labels);

// AWS names a data-center GPU by its model, in lower case: `a100` for `A100-SXM4-80GB`.
Labels labels_of(const fleet::Pool& pool) {
  if (!pool.karpenter_labels.empty()) return pool.karpenter_labels;
  const std::optional<fleet::Product> product = fleet::find_product(pool.gpu);
  if (!product || product->line != fleet::ProductLine::data_center ||
      contains(product->name, "RTX"))
    return {};
  const std::string name = lowercase(product->name);
  for (const std::string_view word : split(name, " -"))
    if (!is_one_of(word, {"nvidia", "tesla"}))
      return {{fleet::label::aws_gpu, {std::string(word)}}};
  return {};
}

bool may_admit(const PlacedPool& placed, const PlacedPool& other) {
  if (is_told_apart_by_cpu(placed, other)) return false;
  const Labels theirs = labels_of(other.pool);
  bool is_compared = false;
  for (const auto& [key, values] : labels_of(placed.pool)) {
    if (!theirs.contains(key)) continue;
    is_compared = true;
    if (std::ranges::find_first_of(values, theirs.at(key)) == values.end()) return false;
  }
  return is_compared || other.pool.sm == placed.pool.sm;
}

bool tests_memory(const fleet::Pool& pool, const Placement& placement) {
  return placement.memory_mib && labels_of(pool).contains(fleet::label::aws_gpu);
}

std::optional<Diagnostic> why_unreachable(const PlacedPool& placed, const Placement& placement) {
  Diagnostic warning = as_warning(
      {.code = code::pool_left_out,
       .problem = "the affinity for Karpenter leaves out " + describe(placed.pool),
       .location = placed.pool.location,
       .helps = {
           R"(tell it apart with `karpenter_labels = { "karpenter.sh/nodepool" = "NAME" }`)"}});
  if (labels_of(placed.pool).empty()) {
    warning.notes = {"Karpenter's name for its GPU is not known"};
    return warning;
  }
  for (const PlacedPool& other : placement.pools) {
    const bool is_too_small = other.runs_the_code && tests_memory(placed.pool, placement) &&
                              other.pool.memory_mib && other.pool.memory_mib < placement.memory_mib;
    if (!other.eligible() && !is_too_small && may_admit(placed, other))
      warning.notes.push_back(describe(other.pool) + " is not eligible, and may have its labels");
  }
  return warning.notes.empty() ? std::nullopt : std::optional(warning);
}

Tests tests_for(const PlacedPool& placed, const Placement& placement) {
  Tests tests;
  for (const auto& [key, values] : labels_of(placed.pool))
    tests.push_back({key, "In", {values.begin(), values.end()}});
  if (tests_memory(placed.pool, placement))
    tests.push_back(compare(fleet::label::aws_memory, "Gt", *placement.memory_mib - 1));
  return tests + host_tests(placed, placement);
}

}  // namespace

Constraint karpenter_affinity(const Placement& placement, const PlaceOptions& options) {
  if (options.format == table_format) return {};
  Constraint result;
  NodeAffinity affinity;
  Version least;
  for (const PlacedPool* placed : placement.eligible_by_rank()) {
    if (const auto warning = why_unreachable(*placed, placement)) {
      result.diagnostics.push_back(*warning);
      continue;
    }
    require(affinity.required, tests_for(*placed, placement), placed->pool.name);
    least = std::max(least, placed->least_cuda);
  }
  if (affinity.required.empty()) {
    result.diagnostics.push_back(
        {.code = code::cannot_constrain,
         .problem = "no affinity for Karpenter can select an eligible pool",
         .helps = {"see why each is left out, above"}});
    return result;
  }
  result.diagnostics.push_back(as_note(
      {.code = code::cannot_constrain,
       .problem = "Karpenter knows no driver, so this assumes that new nodes get the fleet's",
       .helps = {fmt::format("pin the node image, to one with {} or later where in doubt",
                             describe_driver_for(least))}}));
  write_affinity(affinity, result);
  return result;
}

}  // namespace cubinet::audit
