#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "bundle/ship/bundle_pruning.h"
#include "cli/commands.h"
#include "cli/fleet_options.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

std::vector<std::string> target_names(const Manifest& manifest) {
  std::set<Target> targets;
  for (const Image* image : images_of(manifest)) targets.insert(image->traits.target);
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const Target& target : targets) names.push_back(to_string(target));
  return names;
}

// Zero for a device or a pipe.
uint64_t size_of(const fs::path& path) {
  return fs::is_regular_file(path) ? fs::file_size(path) : 0;
}

Json entry_for(const fs::path& path, const Manifest& manifest) {
  Json pools = Json::array();
  for (const PlannedPool& pool : manifest.pools) pools.push_back(pool.name);
  return {{"path", path.string()},
          {"size", size_of(path)},
          {"images", images_of(manifest).size()},
          {"targets", target_names(manifest)},
          {"pools", pools}};
}

void print_as_table(const Json& input, const Json& outputs) {
  Table table({"", "file", "size", "images", "targets"});
  table.align_right(2);
  table.align_right(3);
  const auto add = [&](const char* role, const Json& entry) {
    table.add({role, entry["path"].get<std::string>(), format_bytes(entry["size"]),
               entry["images"].dump(), join(entry["targets"], " ")});
  };
  add("from", input);
  for (const Json& output : outputs) add("to", output);
  print(table.render());
}

class PruneCommand : public Command {
 public:
  PruneCommand() : Command("prune", "Keep only the images of a bundle that a fleet needs") {}

  void declare(Options& options) override {
    options.text("BUNDLE", "", bundle_, "A file that `cubinet build` or `merge` wrote",
                 Options::Need::required);
    options.text("-o,--output", "PATH", output_, "The bundle to write, or a folder for --per-pool",
                 Options::Need::required);
    fleet_.declare(options);
    options.flag("--per-pool", per_pool_, "Write NAME.POOL.cubinet for each pool");
    options.flag("--keep-ptx", keep_ptx_, "Also keep all PTX, for GPUs outside the fleet");
    options.json();
    options.example(
        "cubinet prune ops.cubinet --fleet fleet.toml -o small/ops.cubinet\n"
        "cubinet prune ops.cubinet --fleet fleet.toml --per-pool -o pools");
  }

  Exit run() override {
    const bundle::PruneRequest request{fleet_.require(), output_, per_pool_, keep_ptx_,
                                       fleet_.file};
    const formats::BundleFile bundle(bundle_);
    const Json input = entry_for(bundle_, bundle.manifest());
    bundle::Pruning pruning = bundle::prune_bundle(bundle, request);

    std::vector<Diagnostic>& diagnostics = pruning.diagnostics;
    diagnostics.insert(diagnostics.begin(), request.fleet.diagnostics.begin(),
                       request.fleet.diagnostics.end());
    for (const Diagnostic& diagnostic : diagnostics) report(diagnostic);
    Json outputs = Json::array();
    for (const bundle::PrunedBundle& each : pruning.bundles)
      outputs.push_back(entry_for(each.path, each.manifest));
    if (wants_json)
      print_json({{"input", input}, {"files", outputs}, {"diagnostics", to_json(diagnostics)}});
    else
      print_as_table(input, outputs);
    return Exit::fine;
  }

 private:
  std::string bundle_;
  std::string output_;
  FleetOptions fleet_;
  bool per_pool_ = false;
  bool keep_ptx_ = false;
};

}  // namespace

std::unique_ptr<Command> make_prune_command() { return std::make_unique<PruneCommand>(); }

}  // namespace cubinet::cli
