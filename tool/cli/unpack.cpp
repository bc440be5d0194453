#include <nlohmann/json.hpp>

#include "bundle/ship/unpacking.h"
#include "cli/commands.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {

Exit run_unpack(CommandLine& line) {
  std::string package;
  std::string parent = ".";
  line.text("PACKAGE", "", package, "A file that `cubinet pack` wrote", Need::required);
  line.text("-o,--output", "DIR", parent, "Where to make the package's folder (default: here)");
  line.offer_json();
  line.parse(
      "cubinet unpack ops.tar.zst -o deps\n"
      "cmake -B build -DCMAKE_PREFIX_PATH=\"$PWD/deps\"");

  const std::string folder = bundle::unpack_package(package, parent);
  if (line.wants_json())
    print_json(Json{{"folder", folder}});
  else
    print(printable(folder) + '\n');
  return Exit::fine;
}

}  // namespace cubinet::cli
