#include "cli/commands.h"
#include "cli/installation.h"
#include "util/terminal.h"

namespace cubinet::cli {

Exit run_cmake_dir(CommandLine& line) {
  line.parse("cmake -B build -Dcubinet_DIR=\"$(cubinet cmake-dir)\"");
  print(installed_cmake_package().native() + '\n');
  return Exit::fine;
}

}  // namespace cubinet::cli
