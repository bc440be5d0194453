#include <nlohmann/json.hpp>

#include "audit/prune/prune.h"
#include "audit/read/input_diagnostics.h"
#include "util/append.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

std::string what_was_done(const PrunedBinary& binary) {
  if (binary.method == Method::unchanged)
    return binary.reason.empty() ? "nothing to drop" : "left alone: " + binary.reason;
  std::vector<std::string> parts{std::string(to_string(binary.method))};
  if (binary.method == Method::zeroed) parts[0] += ' ' + format_bytes(binary.zeroed);
  // A little padding is not worth a word.
  if (binary.method == Method::shrunk && binary.zeroed > binary.size / 10)
    parts.push_back("zeroed " + format_bytes(binary.zeroed));
  if (binary.tally.recompressed != 0) parts.emplace_back("recompressed");
  if (binary.tally.assembled != 0) parts.push_back(count_of(binary.tally.assembled, "new cubin"));
  return join(parts, ", ") + (binary.reason.empty() ? "" : ": " + binary.reason);
}

std::string table_of_binaries(const PrunedOutput& output, const Inventory& inventory, bool colour) {
  const std::vector<std::string> names = short_names(inventory);
  Table table({"file", "before", "after", ""}, {1, 2});
  for (const PrunedBinary& binary : output.binaries)
    table.add({names[binary.file - inventory.files.data()], format_bytes(binary.file->size),
               format_bytes(binary.size), what_was_done(binary)});
  return table.render(colour);
}

std::string summary(const PrunedOutput& output, const Pruning& pruning,
                    const PruneRequest& request) {
  const std::string sizes = output.size ? fmt::format(": {}, from {}", format_bytes(*output.size),
                                                      format_bytes(pruning.input_size))
                                        : "";
  if (!request.dry_run) return fmt::format("Wrote `{}`{}", output.path, sizes);
  return fmt::format("Nothing was written. For {} it would be pruned{}{}",
                     list_in_words(output.pools, 6),
                     request.assembles ? ", before any new cubins" : "", sizes);
}

Json binary_json(const PrunedBinary& binary) {
  return {{"path", binary.file->path()},
          {"method", to_string(binary.method)},
          {"reason", or_null(binary.reason)},
          {"size_before", binary.file->size},
          {"size", binary.size},
          {"zeroed", binary.zeroed},
          {"dropped_images", binary.tally.dropped},
          {"recompressed_images", binary.tally.recompressed},
          {"assembled_images", binary.tally.assembled}};
}

}  // namespace

std::string pruning_text(const Pruning& pruning, const PruneRequest& request, bool colour) {
  std::vector<std::string> parts;
  for (const PrunedOutput& output : pruning.outputs) {
    if (!output.binaries.empty())
      parts.push_back(table_of_binaries(output, pruning.inventory, colour));
    if (request.dry_run) parts.push_back(unused_text(output.packages, colour));
    parts.push_back(printable(summary(output, pruning, request)) + '\n');
  }
  return join(parts, "\n");
}

Json pruning_json(const Pruning& pruning, const PruneRequest& request) {
  const auto output_json = [](const PrunedOutput& output) {
    return Json{{"path", output.path.string()},
                {"size", or_null(output.size)},
                {"pools", output.pools},
                {"binaries", transformed(output.binaries, binary_json)},
                {"unused", unused_json(output.packages)}};
  };
  return {{"input", {{"path", request.input.string()}, {"size", pruning.input_size}}},
          {"dry_run", request.dry_run},
          {"files", transformed(pruning.outputs, output_json)},
          {"diagnostics", to_json(pruning.diagnostics)}};
}

}  // namespace cubinet::audit
