#include "bundle/build/build_report.h"

#include <nlohmann/json.hpp>
#include <set>

#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

struct Row {
  std::string module;
  std::string source;
  std::vector<std::string> targets;
  size_t kernels = 0;
  uint64_t bytes = 0;
};

std::vector<Row> rows_of(const BuiltBundle& built) {
  std::vector<Row> rows;
  auto fatbin = built.fatbins.begin();
  for (const Module& module : built.manifest.modules) {
    for (const Variant& variant : module.variants) {
      if (variant.images.empty()) continue;
      Row row{module.name, variant.source};
      std::set<std::string_view> kernels;
      for (const Image& image : variant.images) {
        row.targets.push_back(to_string(image.traits.target));
        row.bytes += (fatbin++)->size();
        for (const Kernel& kernel : image.kernels) kernels.insert(kernel.symbol);
      }
      row.kernels = kernels.size();
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

// The table's sizes are those of the fatbins, which say little of a compact file.
std::string describe_storage(const BuiltBundle& built, const std::string& output) {
  std::error_code error;
  const uint64_t size = fs::file_size(output, error);
  if (built.manifest.storage != Storage::compact || error) return {};
  return fmt::format("Compact storage takes {} in all.\n", format_bytes(size));
}

}  // namespace

std::string render_build(const BuiltBundle& built, const std::string& output) {
  Table table({"module", "source", "kernels", "size", "targets"}, {2, 3});
  const std::vector<Row> rows = rows_of(built);
  for (const Row& row : rows)
    table.add({row.module, row.source, std::to_string(row.kernels), format_bytes(row.bytes),
               join(row.targets, " ")});
  const std::optional<Shard>& shard = built.manifest.shard;
  return fmt::format("{}Wrote {}{}: {} from {}, {} unchanged.\n{}",
                     rows.empty() ? "" : table.render() + '\n', printable(output),
                     shard ? fmt::format(", shard {} of {}", shard->index, shard->count) : "",
                     count_of(built.fatbins.size(), "image"), count_of(rows.size(), "source"),
                     built.variants_cached, describe_storage(built, output));
}

void print_build_json(const BuiltBundle& built, const std::string& output) {
  Json variants = Json::array();
  for (const Row& row : rows_of(built))
    variants.push_back({{"module", row.module},
                        {"source", row.source},
                        {"targets", row.targets},
                        {"kernels", row.kernels},
                        {"size", row.bytes}});
  Json json{{"path", output},
            {"name", built.manifest.name},
            {"storage", to_string(built.manifest.storage)},
            {"variants", variants},
            {"unchanged", built.variants_cached},
            {"diagnostics", to_json(built.warnings)}};
  if (const auto& shard = built.manifest.shard)
    json["shard"] = {{"index", shard->index}, {"count", shard->count}};
  print_json(json);
}

}  // namespace cubinet::bundle
