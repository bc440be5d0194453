#include <nlohmann/json.hpp>
#include <set>

#include "audit/prune/prune.h"
#include "audit/read/sniff.h"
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

// A damaged one is still known by its name.
bool is_bundle(const fs::path& path) {
  return path.extension() == ".cubinet" ||
         (is_file(path) && audit::format_of(MappedFile(path).bytes()) == audit::Format::bundle);
}

void prune_bundle_file(const audit::PruneRequest& request, bool as_json) {
  const formats::BundleFile bundle(request.input);
  const Json input = entry_for(request.input, bundle.manifest());
  bundle::Pruning pruning = bundle::prune_bundle(
      bundle,
      {request.fleet, request.output, request.per_pool, request.keep_ptx, request.fleet_file});

  std::vector<Diagnostic> diagnostics = request.fleet.diagnostics;
  append(diagnostics, pruning.diagnostics);
  report_all(diagnostics);
  Json outputs = Json::array();
  for (const bundle::PrunedBundle& each : pruning.bundles)
    outputs.push_back(entry_for(each.path, each.manifest));
  if (as_json)
    print_json({{"input", input}, {"files", outputs}, {"diagnostics", to_json(diagnostics)}});
  else
    print_as_table(input, outputs);
}

void prune_binaries(const audit::PruneRequest& request, bool as_json) {
  audit::Pruning pruning = audit::prune(request);
  pruning.diagnostics.insert(pruning.diagnostics.begin(), request.fleet.diagnostics.begin(),
                             request.fleet.diagnostics.end());
  if (as_json)
    print_json(audit::pruning_json(pruning, request));
  else
    print(audit::pruning_text(pruning, request, wants_colour(Stream::output)));
  report_all(pruning.diagnostics);
}

void check_pruning_options(const audit::PruneRequest& request, bool in_place) {
  if (in_place && (request.per_pool || !request.output.empty()))
    misuse("`--in-place` cannot be combined with `--output` or `--per-pool`", "remove one of them");
  if (!in_place && !request.dry_run && request.output.empty())
    misuse("`--output` is required", "give `-o PATH`, or `--in-place`, or `--dry-run`");
  if (!request.assembles && !request.nvccs.empty())
    misuse("`--nvcc` is of use only with `--assemble`", "add that, or remove `--nvcc`");
  if (request.assembles && is_bundle(request.input))
    misuse("`--assemble` does not take a bundle", "build the bundle for these pools");
}

}  // namespace

Exit run_prune(CommandLine& line) {
  audit::PruneRequest request;
  std::string input;
  std::string output;
  FleetOptions fleet;
  bool in_place = false;
  bool keeps_compression = false;
  line.text("INPUT", "", input, "A library, program, object, wheel, folder or bundle",
            Need::required);
  line.text("-o,--output", "PATH", output, "What to write, or a folder for --per-pool");
  line.flag("--in-place", in_place, "Replace each of the input's files, by rename");
  line.flag("--dry-run", request.dry_run, "Write nothing, and show what each package would lose");
  fleet.declare(line);
  line.flag("--per-pool", request.per_pool, "Write POOL/NAME for each pool, or NAME.POOL.cubinet");
  line.flag("--keep-ptx", request.keep_ptx, "Also keep all PTX, for GPUs outside the fleet");
  line.flag("--assemble", request.assembles,
            "Add cubins in place of the PTX that a pool would compile");
  line.list("--nvcc", "PATH", request.nvccs,
            "A toolkit for --assemble (default: all that are found); repeatable");
  line.flag("--no-recompress", keeps_compression, "Do not use zstd, even if every driver reads it");
  line.flag("--include-nvidia", request.includes_nvidia,
            "Also prune NVIDIA's libraries, which you may then not pass on");
  line.list("--exclude", "GLOB", request.excluded,
            "Leave files with this name or path as they are");
  line.offer_json();
  line.add_remark(
      "No GPU driver has yet loaded a binary that was pruned or assembled, so test yours.");
  line.parse(
      "cubinet prune libops.so --gpu H100@570 -o small/libops.so\n"
      "cubinet prune /opt/venv --fleet fleet.toml --in-place --assemble\n"
      "cubinet prune ops.cubinet --fleet fleet.toml --per-pool -o pools");

  request.input = input;
  request.output = output;
  request.may_recompress = !keeps_compression;
  check_pruning_options(request, in_place);
  request.fleet = fleet.require();
  request.fleet_file = fleet.file;
  if (is_bundle(input) && !in_place && !request.dry_run)
    prune_bundle_file(request, line.wants_json());
  else
    prune_binaries(request, line.wants_json());
  return Exit::fine;
}

}  // namespace cubinet::cli
