#include "bundle/ship/verify.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

std::string line_for(const std::string& path, const bundle::Verified& verified) {
  const bool has_images = verified.kind == "bundle" || verified.kind == "shard";
  return fmt::format("{}: intact {} of {}\n", printable(path), verified.kind,
                     count_of(verified.count, has_images ? "image" : "file"));
}

}  // namespace

Exit run_verify(CommandLine& line) {
  Strings inputs;
  line.list("FILE", "", inputs, "A bundle, a package, or an unpacked package's folder",
            Need::required);
  line.offer_json();
  line.parse("cubinet verify ops.tar.zst\ncubinet verify deps/ops-1.4.0 ops.cubinet");

  Exit status = Exit::fine;
  Json files = Json::array();
  std::vector<Diagnostic> diagnostics;
  for (const std::string& path : inputs) {
    Json& file = files.emplace_back(Json{{"path", path}, {"intact", false}});
    bundle::Verified verified;
    try {
      verified = bundle::verify(path);
    } catch (const Error& error) {
      status = std::max(status, error.status());
      for (const Diagnostic& each : error.diagnostics()) report(diagnostics.emplace_back(each));
      continue;
    }
    file["intact"] = true;
    file["kind"] = verified.kind;
    if (!verified.sha256.empty()) file["sha256"] = verified.sha256;
    if (!line.wants_json()) print(line_for(path, verified));
  }
  if (line.wants_json()) print_json({{"files", files}, {"diagnostics", to_json(diagnostics)}});
  return status;
}

}  // namespace cubinet::cli
