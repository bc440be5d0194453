#include <nlohmann/json.hpp>

#include "bundle/bundle_file.h"
#include "bundle/extraction.h"
#include "cli/commands.h"
#include "support/json.h"
#include "support/terminal.h"

namespace cubinet {
namespace {

void print_as_json(const std::vector<ExtractedImage>& images, const fs::path& manifest) {
  Json files = Json::array();
  for (const ExtractedImage& image : images)
    files.push_back({{"path", image.path.string()},
                     {"module", image.module},
                     {"source", image.source},
                     {"target", to_string(image.target)}});
  print_json(Json{{"files", files}, {"manifest", manifest.string()}});
}

void print_as_table(const std::vector<ExtractedImage>& images, const fs::path& manifest) {
  Table table({"file", "module", "source", "target"});
  for (const ExtractedImage& image : images)
    table.add({image.path.string(), image.module, image.source, to_string(image.target)});
  table.add({manifest.string(), "", "", ""});
  print(table.render());
}

class ExtractCommand : public Command {
 public:
  ExtractCommand() : Command("extract", "Write a bundle's images as standard .fatbin files") {}

  void declare(Options& options) override {
    options.text("FILE", "", file_, "A file that `cubinet build` wrote", Options::Need::required);
    options.text("-o,--output", "DIR", folder_, "The folder to write into",
                 Options::Need::required);
    options.json();
    options.example(
        "cubinet extract ops.cubinet -o images\n"
        "cuobjdump -sass images/gemm.sm_80.fatbin");
  }

  Exit run() override {
    const BundleFile bundle(file_);
    const std::vector<ExtractedImage> images = extract_bundle(bundle.view(), folder_);
    const fs::path manifest = fs::path(folder_) / extracted_manifest;
    if (wants_json)
      print_as_json(images, manifest);
    else
      print_as_table(images, manifest);
    return Exit::fine;
  }

 private:
  std::string file_;
  std::string folder_;
};

}  // namespace

std::unique_ptr<Command> make_extract_command() { return std::make_unique<ExtractCommand>(); }

}  // namespace cubinet
