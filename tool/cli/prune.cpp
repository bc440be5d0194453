
#include <nlohmann/json.hpp>
#include <set>

#include "bundle/ship/bundle_pruning.h"
#include "cli/commands.h"
#include "cli/fleet_options.h"
#include "util/append.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

Strings target_names(const Manifest& manifest) {
  std::set<Target> targets;
  for (const Image* image : images_of(manifest)) targets.insert(image->traits.target);
  return transformed(targets, [](const Target& target) { return to_string(target); });
}

// Zero for a device or a pipe.
uint64_t size_of(const fs::path& path) {
  return fs::is_regular_file(path) ? fs::file_size(path) : 0;
}

Json entry_for(const fs::path& path, const Manifest& manifest) {
  return {{"path", path.string()},
          {"size", size_of(path)},
          {"images", images_of(manifest).size()},
          {"targets", target_names(manifest)},
          {"pools", transformed(manifest.pools, &PlannedPool::name)}};
}

void print_as_table(const Json& input, const Json& outputs) {
  Table table({"", "file", "size", "images", "targets"}, {2, 3});
  const auto add = [&](const char* role, const Json& entry) {
    table.add({role, entry["path"].get<std::string>(), format_bytes(entry["size"]),
               entry["images"].dump(), join(entry["targets"], " ")});
  };
  add("from", input);
  for (const Json& output : outputs) add("to", output);
  print(table.render());
}

}  // namespace

Exit run_prune(CommandLine& line) {
  std::string file;
  std::string output;
  FleetOptions fleet;
  bool per_pool = false;
  bool keep_ptx = false;
  line.text("BUNDLE", "", file, "A file that `cubinet build` or `merge` wrote", Need::required);
  line.text("-o,--output", "PATH", output, "The bundle to write, or a folder for --per-pool",
            Need::required);
  fleet.declare(line);
  line.flag("--per-pool", per_pool, "Write NAME.POOL.cubinet for each pool");
  line.flag("--keep-ptx", keep_ptx, "Also keep all PTX, for GPUs outside the fleet");
  line.offer_json();
  line.parse(
      "cubinet prune ops.cubinet --fleet fleet.toml -o small/ops.cubinet\n"
      "cubinet prune ops.cubinet --fleet fleet.toml --per-pool -o pools");

  const bundle::PruneRequest request{fleet.require(), output, per_pool, keep_ptx, fleet.file};
  const formats::BundleFile bundle(file);
  const Json input = entry_for(file, bundle.manifest());
  bundle::Pruning pruning = bundle::prune_bundle(bundle, request);

  std::vector<Diagnostic>& diagnostics = pruning.diagnostics;
  diagnostics.insert(diagnostics.begin(), request.fleet.diagnostics.begin(),
                     request.fleet.diagnostics.end());
  report_all(diagnostics);
  Json outputs = Json::array();
  for (const bundle::PrunedBundle& each : pruning.bundles)
    outputs.push_back(entry_for(each.path, each.manifest));
  if (line.wants_json())
    print_json({{"input", input}, {"files", outputs}, {"diagnostics", to_json(diagnostics)}});
  else
    print_as_table(input, outputs);
  return Exit::fine;
}

}  // namespace cubinet::cli
