// The command line of run.sh.
#pragma once

#include "runner/limited_run.h"

namespace cubinet::kit {

inline constexpr std::string_view usage = R"(Usage: run.sh [OPTION...] [STEP...]

Checks and times cubinet on this machine's GPUs, and writes one record. A STEP is a name from
--list, or its first parts, such as `sweep` or `sweep/gemm`. With none, every step runs.

  --record FILE      Where the record goes (default: cubinet-record.json)
  --budget SECONDS   The most that the whole run may take (default: 540)
  --timeout SECONDS  The most that any one step may take, in place of each step's own limit
  --size N           The size of the timed problems, a multiple of 64 (default: 4096)
  --list             Print the names of the steps for this machine, and run none
)";

struct Options {
  fs::path kit;
  fs::path record = "cubinet-record.json";
  Seconds budget{540};  // leaves a minute of the ten, for ending a step and removing its files
  std::optional<Seconds> timeout;
  int size = 4096;
  bool lists = false;
  bool wants_help = false;
  std::vector<std::string> steps;
};

// Throws std::invalid_argument.
Options read_options(int argc, char** argv);

// Whether `name` is `whole`, or lies within it as `sweep/gemm` does in `sweep`.
bool is_within(const std::string& name, const std::string& whole);

}  // namespace cubinet::kit
