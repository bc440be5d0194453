#include "bundle/ship/merge.h"

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

void print_as_json(const bundle::Merged& merged, const std::string& output) {
  Json builds = Json::array();
  for (const bundle::MergedBuild& build : merged.builds)
    builds.push_back(
        {{"toolkits", build.toolkits}, {"shards", build.shards}, {"images", build.images}});
  print_json(Json{{"path", output},
                  {"name", merged.name},
                  {"storage", to_string(merged.storage)},
                  {"builds", builds},
                  {"diagnostics", to_json(merged.warnings)}});
}

void print_as_text(const bundle::Merged& merged, const std::string& output) {
  Table table({"toolkit", "from", "images"}, {2});
  size_t images = 0;
  for (const bundle::MergedBuild& build : merged.builds) {
    table.add({build.toolkits.empty() ? "prebuilt" : join(build.toolkits, " "),
               build.shards == 0 ? "a bundle" : count_of(build.shards, "shard"),
               std::to_string(build.images)});
    images += build.images;
  }
  print(fmt::format("{}\nWrote {}: {}.\n", table.render(), printable(output),
                    count_of(images, "image")));
}

}  // namespace

Exit run_merge(CommandLine& line) {
  bundle::MergeRequest request;
  Strings inputs;
  std::string output;
  std::string header;
  std::string storage;
  bool quiet = false;
  line.list("INPUT", "FILE", inputs, "Shards and bundles, in any order", Need::required);
  line.text("-o,--output", "FILE", output, "The bundle", Need::required);
  line.text("--name", "NAME", request.name,
            "Its name (default: the inputs' own, or else the output's)");
  line.choice("--storage", storage, {"standard", "compact"},
              "How to store the images (default: as the inputs do)");
  line.text("--header", "FILE", header, "Write a typed C++ header, from shards built with --scan");
  line.text("--header-name", "NAME", request.header_name,
            "Its namespace, and the name given to `embed` (default: the bundle's)");
  line.flag("--allow-other-sources", request.allow_other_sources,
            "Join whole builds even if their sources or headers differ");
  line.flag("-q,--quiet", quiet, "Print only warnings and errors");
  line.offer_json();
  line.parse(
      "cubinet merge shards/*.cubinet -o ops.cubinet\n"
      "cubinet merge cuda12.cubinet cuda13.cubinet -o ops.cubinet");

  request.inputs.assign(inputs.begin(), inputs.end());
  request.output = output;
  request.header = header;
  request.storage = parse_storage(storage);
  const bundle::Merged merged = bundle::merge_bundles(request);
  report_all(merged.warnings, quiet);
  if (line.wants_json())
    print_as_json(merged, output);
  else if (!quiet)
    print_as_text(merged, output);
  return Exit::fine;
}

}  // namespace cubinet::cli
