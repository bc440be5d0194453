#include "bundle/ship/pack.h"

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

void print_as_json(const std::string& path, const bundle::Packed& packed) {
  Json files = Json::array();
  for (const auto& [file, sum] : packed.sums) files.push_back({{"path", file}, {"sha256", sum}});
  print_json({{"path", path},
              {"name", packed.name},
              {"folder", packed.folder},
              {"sha256", packed.sha256},
              {"files", files}});
}

}  // namespace

Exit run_pack(CommandLine& line) {
  bundle::PackRequest request;
  std::string output;
  line.list("BUNDLE", "FILE", request.bundles, "Bundles, or the per-pool files of one",
            Need::required);
  line.text("-o,--output", "FILE", output, "The package: a .tar.zst, .tar.gz or .zip",
            Need::required);
  line.list("--header", "FILE", request.headers,
            "Add a header, such as that of `build --header`; repeatable");
  line.text("--name", "NAME", request.name, "The name for find_package (default: the bundle's)");
  line.text("--version", "VERSION", request.version, "The package's version, such as 1.4.0");
  line.offer_json();
  line.parse("cubinet pack ops.cubinet --header ops.cubinet.hpp --version 1.4.0 -o ops.tar.zst");

  const auto format = bundle::package_format_named(output);
  if (!format)
    misuse(fmt::format("`{}` does not say which format to write", output),
           "end its name with `.tar.zst`, `.tar.gz` or `.zip`");
  request.output = output;
  request.format = *format;
  const bundle::Packed packed = bundle::pack(request);
  if (line.wants_json())
    print_as_json(output, packed);
  else
    print(fmt::format("{}: {} in {}/, for find_package({})\nSHA-256 {}\n", printable(output),
                      count_of(packed.sums.size() + 1, "file"), packed.folder, packed.name,
                      packed.sha256));
  return Exit::fine;
}

}  // namespace cubinet::cli
