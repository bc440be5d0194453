#include <nlohmann/json.hpp>

#include "audit/report/extract_modules.h"
#include "cli/audit_options.h"
#include "cli/commands.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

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

}  // namespace

Exit run_extract(CommandLine& line) {
  std::string file;
  std::string folder;
  InputOptions input;
  line.text("FILE", "", file, "A bundle, or anything that `cubinet inspect` reads", Need::required);
  line.text("-o,--output", "DIR", folder, "The folder to write into", Need::required);
  input.declare(line);
  line.offer_json();
  line.parse(
      "cubinet extract ops.cubinet -o images\n"
      "cuobjdump -sass images/gemm.sm_80.fatbin");

  const audit::Extraction extraction =
      audit::extract_modules(file, input.resolve(audit::Detail::outline), folder);
  report_all(extraction.diagnostics);
  if (line.wants_json())
    print_as_json(extraction);
  else
    print_as_table(extraction);
  return Exit::fine;
}

}  // namespace cubinet::cli
