#include "bundle/ship/merge.h"

#include <fmt/core.h>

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
  Table table({"toolkit", "from", "images"});
  table.align_right(2);
  size_t images = 0;
  for (const bundle::MergedBuild& build : merged.builds) {
    table.add({join(build.toolkits, " "),
               build.shards == 0 ? "a bundle" : count_of(build.shards, "shard"),
               std::to_string(build.images)});
    images += build.images;
  }
  print(fmt::format("{}\nWrote {}: {}.\n", table.render(), printable(output),
                    count_of(images, "image")));
}

class MergeCommand : public Command {
 public:
  MergeCommand() : Command("merge", "Join shards, or the builds of several toolkits") {}

  void declare(Options& options) override {
    options.list("INPUT", "FILE", inputs_, "Shards and bundles, in any order",
                 Options::Need::required);
    options.text("-o,--output", "FILE", output_, "The bundle", Options::Need::required);
    options.text("--name", "NAME", request_.name,
                 "Its name (default: the inputs' own, or else the output's)");
    options.choice("--storage", storage_, {"standard", "compact"},
                   "How to store the images (default: as the inputs do)");
    options.text("--header", "FILE", header_,
                 "Write a typed C++ header, from shards built with --scan");
    options.text("--header-name", "NAME", request_.header_name,
                 "Its namespace, and the name given to `embed` (default: the bundle's)");
    options.flag("--allow-other-sources", request_.allow_other_sources,
                 "Join whole builds even if their sources or headers differ");
    options.flag("-q,--quiet", quiet_, "Print only warnings and errors");
    options.json();
    options.example(
        "cubinet merge shards/*.cubinet -o ops.cubinet\n"
        "cubinet merge cuda12.cubinet cuda13.cubinet -o ops.cubinet");
  }

  Exit run() override {
    request_.inputs.assign(inputs_.begin(), inputs_.end());
    request_.output = output_;
    request_.header = header_;
    request_.storage = parse_storage(storage_);
    const bundle::Merged merged = bundle::merge_bundles(request_);
    report_all(merged.warnings, quiet_);
    if (wants_json)
      print_as_json(merged, output_);
    else if (!quiet_)
      print_as_text(merged, output_);
    return Exit::fine;
  }

 private:
  bundle::MergeRequest request_;
  std::vector<std::string> inputs_;
  std::string output_;
  std::string header_;
  std::string storage_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> make_merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace cubinet::cli
