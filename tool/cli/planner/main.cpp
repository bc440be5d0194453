// `cubinet configure` alone, for a build tree in which cubinet itself is not built yet.

#include "fleet/cmake/configure.h"
#include "util/diagnostic.h"
#include "util/terminal.h"

int main(int argc, char** argv) {
  using namespace cubinet;
  if (argc != 3 || std::string_view(argv[1]) != "configure") {
    print_error("Usage: cubinet-planner configure REQUEST\n");
    return static_cast<int>(Exit::bad_input);
  }
  try {
    fleet::configure_target(argv[2]);
    return static_cast<int>(Exit::fine);
  } catch (const std::exception& error) {
    print_error(error.what());
    return static_cast<int>(Exit::bad_input);
  }
}
