#include "fleet/cmake/configure.h"

#include "cli/commands.h"

namespace cubinet::cli {

Exit run_configure(CommandLine& line) {
  std::string request;
  line.text("REQUEST", "", request, "The file that cubinet's CMake modules wrote", Need::required);
  line.parse("cubinet configure build/solver.cubinet.dir/request.txt");

  fleet::configure_target(request);
  return Exit::fine;
}

}  // namespace cubinet::cli
