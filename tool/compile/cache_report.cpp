#include "compile/cache_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compile/counters.h"
#include "toolkit/dryrun.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr toolkit::Tool tools[] = {toolkit::Tool::preprocessor, toolkit::Tool::front_end,
                                   toolkit::Tool::cicc,         toolkit::Tool::ptxas,
                                   toolkit::Tool::tileiras,     toolkit::Tool::fatbinary,
                                   toolkit::Tool::host_compiler};

class Counts {
 public:
  explicit Counts(const Store& store) : counters_(store.counters()) {}

  uint64_t operator[](std::string_view name) const {
    const auto found = counters_.find(name);
    return found == counters_.end() ? 0 : found->second;
  }
  uint64_t of(std::string_view prefix, toolkit::Tool tool) const {
    return (*this)[std::string(prefix).append(to_string(tool))];
  }
  Counters under(std::string_view prefix) const {
    Counters some;
    for (const auto& [name, count] : counters_)
      if (name.starts_with(prefix)) some.emplace(name.substr(prefix.size()), count);
    return some;
  }

 private:
  Counters counters_;
};

std::string render_counts(const std::string& heading,
                          const std::vector<Counters::value_type>& counts) {
  Table table({"count", heading});
  table.align_right(0);
  for (const auto& [name, count] : counts) table.add({std::to_string(count), name});
  return counts.empty() ? "" : '\n' + table.render();
}

uint64_t sum_of(const Counters& counters) {
  uint64_t sum = 0;
  for (const auto& [name, count] : counters) sum += count;
  return sum;
}

}  // namespace

std::string render_cache(const Store& store) {
  const Counts counts(store);
  const Store::Usage usage = store.usage();
  const Counters plain = counts.under(counter::plain_nvcc);
  const Counters fast = counts.under(counter::fast_mode);
  const Counters remote = counts.under(counter::sccache);

  Table stages({"hits", "runs", "stage"});
  stages.align_right(0);
  stages.align_right(1);
  for (const toolkit::Tool tool : tools)
    stages.add({std::to_string(counts.of(counter::stage_hit, tool)),
                std::to_string(counts.of(counter::stage_run, tool)), to_string(tool)});
  stages.add({std::to_string(counts[counter::scanner_hits]),
              std::to_string(counts[counter::scanner_runs]), "cubinet-scan"});
  std::vector<Counters::value_type> upkeep;
  for (const char* name : {counter::evicted, counter::damaged, counter::write_failed})
    if (counts[name] > 0) upkeep.emplace_back(name, counts[name]);

  return fmt::format("{}: {} of {}\n", printable(store.folder().native()),
                     format_bytes(usage.bytes), format_bytes(store.size_limit())) +
         render_counts("commands", {{counter::direct_hits, counts[counter::direct_hits]},
                                    {counter::staged, counts[counter::staged]},
                                    {counter::failed, counts[counter::failed]},
                                    {"run by plain nvcc", sum_of(plain)}}) +
         '\n' + stages.render() +
         render_counts("why plain nvcc ran", {plain.begin(), plain.end()}) +
         render_counts("cicc in fast mode", {fast.begin(), fast.end()}) +
         render_counts("through sccache", {remote.begin(), remote.end()}) +
         render_counts("upkeep", upkeep);
}

void print_cache_json(const Store& store) {
  const Counts counts(store);
  const Store::Usage usage = store.usage();
  Json stages = Json::object();
  for (const toolkit::Tool tool : tools)
    stages[std::string(to_string(tool))] = {{"hits", counts.of(counter::stage_hit, tool)},
                                            {"runs", counts.of(counter::stage_run, tool)}};
  print_json(
      Json{{"folder", store.folder().native()},
           {"entries", usage.entries},
           {"size", usage.bytes},
           {"limit", store.size_limit()},
           {"direct_hits", counts[counter::direct_hits]},
           {"staged", counts[counter::staged]},
           {"failed", counts[counter::failed]},
           {"plain_nvcc", counts.under(counter::plain_nvcc)},
           {"stages", stages},
           {"scanner",
            {{"hits", counts[counter::scanner_hits]}, {"runs", counts[counter::scanner_runs]}}},
           {"fast_mode", counts.under(counter::fast_mode)},
           {"sccache", counts.under(counter::sccache)},
           {"evicted", counts[counter::evicted]},
           {"damaged", counts[counter::damaged]},
           {"failed_writes", counts[counter::write_failed]}});
}

}  // namespace cubinet::compile
