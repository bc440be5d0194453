// Runs `cubinet build` for a small fleet, and reads what it wrote.
#pragma once

#include "cli/launcher/compiling.h"
#include "formats/bundle/bundle_file.h"

namespace cubinet::test {

class Building : public Compiling {
 protected:
  // For an A100 and an H100, with no fallback PTX, and without the runtime's headers.
  void configure(const std::string& modules) const {
    write("fleet.toml", "[pools.old]\ngpu = \"A100\"\n[pools.new]\ngpu = \"H100\"\n");
    write("cubinet.toml",
          "[bundle]\nname = \"ops\"\nfleet = \"fleet.toml\"\nptx = \"none\"\nflags = [\"" +
              std::string(no_runtime) + "\"]\n" + modules);
  }
  static Arguments command(const Arguments& arguments) {
    return Arguments{built_path("bin/cubinet"), "build"} + arguments;
  }
  Outcome build(const Arguments& arguments = {"cubinet.toml"}) const {
    return run_here(prefix + command(arguments));
  }
  Manifest manifest() const {
    return formats::BundleFile(path(folder / "ops.cubinet")).view().manifest();
  }
};

}  // namespace cubinet::test
