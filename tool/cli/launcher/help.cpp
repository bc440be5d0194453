#include "cli/launcher/help.h"

#include "util/table.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {

std::string launcher_help(Stream stream) {
  const size_t width = terminal_width(stream);
  Table variables({"Variable", "Meaning"});
  variables.add({"CUBINET_MODE", "exact (default), fast or verify"});
  variables.add({"CUBINET_TARGETS", "targets for a compile that names none: `sm_80,compute_80`"});
  variables.add({"CUBINET_JOBS", "stages that may run at once, over all launchers"});
  variables.add({"CUBINET_CACHE_DIR", "default: $XDG_CACHE_HOME/cubinet, or ~/.cache/cubinet"});
  variables.add({"CUBINET_CACHE_SIZE", "default: 10G"});
  variables.add(
      {"CUBINET_BASE_DIR", "make paths under this folder relative, so that checkouts share more"});
  variables.add({"CUBINET_REMOTE", "the URL of an HTTP cache, to share results between machines"});
  variables.add({"CUBINET_REMOTE_TOKEN", "its bearer token"});
  variables.add({"CUBINET_REMOTE_READ_ONLY", "`1` uploads nothing"});
  variables.add({"CUBINET_REMOTE_TIMEOUT", "seconds to wait for it; default: 2"});
  variables.add({"CUBINET_SCCACHE", "`sccache`, or its path, to run cicc and ptxas through it"});
  variables.add({"CUBINET_TRACE", "add this compile to a Chrome trace"});
  variables.add({"CUBINET_LOG", "`info` says what was done with each command, and why"});
  constexpr std::string_view summary =
      "Compiles as nvcc would, with each stage cached and the targets in parallel. A link to "
      "this program that is named `nvcc` does the same, with the next nvcc on PATH.";
  return "Usage: cubinet-launch nvcc ARGS...\n\n" + join(wrap(summary, width), "\n") + "\n\n" +
         variables.render(wants_colour(stream), width) + R"(
Example:
  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=cubinet-launch
  cubinet cache stats
)";
}

}  // namespace cubinet::cli
