#include <nlohmann/json.hpp>

#include "bundle/ship/unpacking.h"
#include "cli/commands.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

class UnpackCommand : public Command {
 public:
  UnpackCommand() : Command("unpack", "Verify a package and unpack it: all of it, or nothing") {}

  void declare(Options& options) override {
    options.text("PACKAGE", "", package_, "A file that `cubinet pack` wrote",
                 Options::Need::required);
    options.text("-o,--output", "DIR", parent_,
                 "Where to make the package's folder (default: here)");
    options.json();
    options.example(
        "cubinet unpack ops.tar.zst -o deps\n"
        "cmake -B build -DCMAKE_PREFIX_PATH=\"$PWD/deps\"");
  }

  Exit run() override {
    const std::string folder = bundle::unpack_package(package_, parent_);
    if (wants_json)
      print_json(Json{{"folder", folder}});
    else
      print(printable(folder) + '\n');
    return Exit::fine;
  }

 private:
  std::string package_;
  std::string parent_ = ".";
};

}  // namespace

std::unique_ptr<Command> make_unpack_command() { return std::make_unique<UnpackCommand>(); }

}  // namespace cubinet::cli
