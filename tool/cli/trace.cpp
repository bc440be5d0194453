#include "compile/trace.h"

#include "cli/commands.h"
#include "util/terminal.h"

namespace cubinet::cli {

Exit run_trace(CommandLine& line) {
  std::string file;
  line.text("FILE", "", file, "From CUBINET_TRACE or `cubinet build --trace`", Need::required);
  line.parse(
      "CUBINET_TRACE=$PWD/trace.json cmake --build build\n"
      "cubinet trace trace.json");

  print(compile::summarize(compile::read_trace(file)));
  return Exit::fine;
}

}  // namespace cubinet::cli
