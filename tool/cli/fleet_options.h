// `--fleet`, `--gpu` and `--arch`, for every command that takes a fleet.
#pragma once

#include <optional>
#include <string>

#include "cli/command.h"
#include "fleet/fleet.h"

namespace cubinet::cli {

struct FleetOptions {
  std::string file;
  Strings gpus;
  std::string architectures;

  void declare(CommandLine& line);
  // Empty if none of the options was given. `--gpu` adds pools to those of `--fleet`.
  std::optional<fleet::Fleet> resolve() const;
  // Throws an Error that lists the options if none was given.
  fleet::Fleet require() const;
};

}  // namespace cubinet::cli
