// `cubinet prune`, for a machine that has none of the tool's libraries.
// Usage: prune INPUT FLEET OUTPUT
#include "audit/prune/prune.h"

#include "util/terminal.h"

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: prune INPUT FLEET OUTPUT");
  const cubinet::audit::PruneRequest request{.input = argv[1],
                                             .output = argv[3],
                                             .fleet = cubinet::fleet::read_fleet(argv[2]),
                                             .includes_nvidia = true};
  cubinet::print(cubinet::audit::pruning_text(cubinet::audit::prune(request), request, false));
  return 0;
} catch (const std::exception& error) {
  cubinet::print_error(std::string(error.what()) + '\n');
  return 2;
}
