#include <nlohmann/json.hpp>

#include "audit/report/extract_modules.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "formats/bundle/bundle_file.h"
#include "formats/bundle/extraction.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

bool is_bundle_file(const fs::path& path) {
  return fs::is_regular_file(path) && MappedFile(path).bytes().starts_with(bundle_format::magic);
}

audit::Extraction extract_bundle_file(const fs::path& path, const fs::path& folder) {
  const formats::BundleFile bundle(path);
  audit::Extraction extraction{.manifests = {folder / formats::extracted_manifest}};
  for (const formats::ExtractedImage& image : formats::extract_bundle(bundle, folder))
    extraction.files.push_back({image.path, image.module, image.source, {to_string(image.target)}});
  return extraction;
}

void print_as_json(const audit::Extraction& extraction) {
  Json json{{"files", Json::array()}};
  for (const audit::ExtractedFile& file : extraction.files)
    json["files"].push_back({{"path", file.path.string()},
                             {"module", file.module},
                             {"source", file.source},
                             {"targets", file.targets}});
  json["manifests"] = extraction.manifests;
  json["diagnostics"] = to_json(extraction.diagnostics);
  print_json(json);
}

void print_as_table(const audit::Extraction& extraction) {
  Table table({"file", "module", "source", "target"});
  for (const audit::ExtractedFile& file : extraction.files)
    table.add({file.path.string(), file.module, file.source, join(file.targets, " ")});
  for (const fs::path& manifest : extraction.manifests) table.add({manifest.string(), "", "", ""});
  print(table.render());
}

class ExtractCommand : public Command {
 public:
  ExtractCommand()
      : Command("extract", "Write the images of a bundle or binary as standard .fatbin files") {}

  void declare(Options& options) override {
    options.text("FILE", "", file_, "A bundle, or anything that `cubinet inspect` reads",
                 Options::Need::required);
    options.text("-o,--output", "DIR", folder_, "The folder to write into",
                 Options::Need::required);
    input_.declare(options);
    options.json();
    options.example(
        "cubinet extract ops.cubinet -o images\n"
        "cuobjdump -sass images/gemm.sm_80.fatbin");
  }

  Exit run() override {
    const audit::Extraction extraction =
        is_bundle_file(file_)
            ? extract_bundle_file(file_, folder_)
            : audit::extract_modules(file_, input_.resolve(audit::Detail::outline), folder_);
    for (const Diagnostic& diagnostic : extraction.diagnostics) report(diagnostic);
    if (wants_json)
      print_as_json(extraction);
    else
      print_as_table(extraction);
    return Exit::fine;
  }

 private:
  std::string file_;
  std::string folder_;
  InputOptions input_;
};

}  // namespace

std::unique_ptr<Command> make_extract_command() { return std::make_unique<ExtractCommand>(); }

}  // namespace cubinet::cli
