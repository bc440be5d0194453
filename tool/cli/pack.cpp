#include "bundle/ship/pack.h"

#include <fmt/core.h>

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

class PackCommand : public Command {
 public:
  PackCommand() : Command("pack", "Make a reproducible package of bundles, for find_package") {}

  void declare(Options& options) override {
    options.list("BUNDLE", "FILE", request_.bundles, "Bundles, or the per-pool files of one",
                 Options::Need::required);
    options.text("-o,--output", "FILE", output_, "The package: a .tar.zst, .tar.gz or .zip",
                 Options::Need::required);
    options.list("--header", "FILE", request_.headers,
                 "Add a header, such as that of `build --header`; repeatable");
    options.text("--name", "NAME", request_.name,
                 "The name for find_package (default: the bundle's)");
    options.text("--version", "VERSION", request_.version, "The package's version, such as 1.4.0");
    options.json();
    options.example(
        "cubinet pack ops.cubinet --header ops.cubinet.hpp --version 1.4.0 -o ops.tar.zst");
  }

  Exit run() override {
    const auto format = bundle::package_format_named(output_);
    if (!format)
      throw Error({.code = code::usage,
                   .problem = fmt::format("`{}` does not say which format to write", output_),
                   .helps = {"end its name with `.tar.zst`, `.tar.gz` or `.zip`"}});
    request_.output = output_;
    request_.format = *format;
    const bundle::Packed packed = bundle::pack(request_);
    if (wants_json)
      print_as_json(output_, packed);
    else
      print(fmt::format("{}: {} in {}/, for find_package({})\nSHA-256 {}\n", printable(output_),
                        count_of(packed.sums.size() + 1, "file"), packed.folder, packed.name,
                        packed.sha256));
    return Exit::fine;
  }

 private:
  bundle::PackRequest request_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_pack_command() { return std::make_unique<PackCommand>(); }

}  // namespace cubinet::cli
