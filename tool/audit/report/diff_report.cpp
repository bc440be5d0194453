
#include <nlohmann/json.hpp>

#include "audit/judge/wording.h"
#include "audit/report/results.h"
#include "fleet/pool_json.h"
#include "util/append.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

std::string standing(Verdict verdict, Version cuda, const fleet::Pool& pool) {
  const bool names_driver = cuda.known() && !pool.driver.stated();
  return std::string(to_string(verdict)) + (names_driver ? ", driver " + driver_name(cuda) : "");
}

std::string in_words(const PoolChange& change) {
  if (change.before != change.after && change.after == Verdict::fails) return "GPU lost";
  if (change.before != change.after && change.before == Verdict::fails)
    return change.after == Verdict::unknown ? "GPU perhaps gained" : "GPU gained";
  std::vector<std::string> parts;
  const auto add = [&](const auto& kernels, std::string_view what) {
    if (!kernels.empty())
      parts.push_back(fmt::format("{} {}", count_of(kernels.size(), "kernel"), what));
  };
  add(change.lost, "lost");
  add(change.now_jit, "turned to JIT");
  add(change.new_stubs, "newly stubbed");
  add(change.gained, "gained");
  if (change.compares_drivers())
    parts.emplace_back(change.cuda_after > change.cuda_before ? "older drivers lost"
                                                              : "older drivers gained");
  return join(parts, ", ");
}

std::string pool_table(const DiffResult& result, bool colour) {
  Table table({"pool", "GPU", "old", "new", "change"});
  bool any = false;
  for (const PoolChange& change : result.pools) {
    if (!change.changed()) continue;
    any = true;
    Style style = change.after > change.before ? Style::bad : Style::plain;
    if (change.after < change.before) style = Style::good;
    table.add({change.pool.name,
               change.pool.gpu,
               standing(change.before, change.cuda_before, change.pool),
               {standing(change.after, change.cuda_after, change.pool), style},
               in_words(change)});
  }
  return any ? table.render(colour) : "GPUs and drivers are unchanged.\n";
}

std::string difference(const SizeChange& size) {
  if (size.before == size.after) return "";
  const uint64_t amount = std::max(size.before, size.after) - std::min(size.before, size.after);
  std::string text = (size.after > size.before ? "+" : "-") + format_bytes(amount);
  if (size.before == 0 || size.after == 0) return text;
  return fmt::format("{} ({:.1f}%)", text,
                     100.0 * static_cast<double>(amount) / static_cast<double>(size.before));
}

std::string size_table(const std::string& heading, const std::vector<SizeChange>& sizes,
                       bool colour) {
  Table table({heading, "old", "new", "change"}, {1, 2});
  const auto amount = [](uint64_t size) { return size == 0 ? "-" : format_bytes(size); };
  for (const SizeChange& size : sizes)
    table.add({size.name, amount(size.before), amount(size.after), difference(size)});
  return table.render(colour);
}

Json size_json(const SizeChange& size) {
  return {{"name", size.name}, {"old", size.before}, {"new", size.after}};
}

Json side_json(Verdict verdict, Version cuda) {
  Json json{{"verdict", to_string(verdict)}};
  add_least_driver(json, cuda);
  return json;
}

}  // namespace

std::string diff_text(const DiffResult& result, bool colour) {
  std::vector<SizeChange> targets = result.targets;
  targets.push_back(result.total);
  std::string text =
      pool_table(result, colour) + '\n' + size_table("target", targets, colour) + '\n';
  if (!result.files.empty()) text += size_table("file", result.files, colour) + '\n';
  for (const Diagnostic& diagnostic : result.diagnostics)
    if (!is_fatal(diagnostic.code)) text += render(diagnostic, colour) + '\n';
  if (result.kernels_added + result.kernels_removed != 0)
    text += fmt::format("{} added and {} removed. ", count_of(result.kernels_added, "kernel"),
                        result.kernels_removed);
  if (result.status == Exit::bad_input) return text + "Some input cannot be read.\n";
  if (result.status == Exit::finding)
    return text + "Coverage is lost; `cubinet check NEW --gpu NAME` gives the causes.\n";
  return text + (result.diagnostics.empty() ? "Nothing is lost.\n" : "Passed, with warnings.\n");
}

Json diff_json(const DiffResult& result) {
  Json json{{"passes", result.status == Exit::fine}, {"pools", Json::array()}};
  for (const PoolChange& change : result.pools)
    json["pools"].push_back(
        fleet::pool_json(change.pool, {{"changed", change.changed()},
                                       {"old", side_json(change.before, change.cuda_before)},
                                       {"new", side_json(change.after, change.cuda_after)},
                                       {"kernels",
                                        {{"lost", change.lost.size()},
                                         {"now_jit", change.now_jit.size()},
                                         {"new_stubs", change.new_stubs.size()},
                                         {"gained", change.gained.size()}}}}));
  json["kernels"] = {{"added", result.kernels_added}, {"removed", result.kernels_removed}};
  json["sizes"] = {{"total", size_json(result.total)},
                   {"targets", transformed(result.targets, size_json)},
                   {"files", transformed(result.files, size_json)}};
  json["diagnostics"] = to_json(result.diagnostics);
  return json;
}

}  // namespace cubinet::audit
