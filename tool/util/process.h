// Runs other programs, always from an argument vector and never through a shell.
#pragma once

#include <map>

#include "util/files.h"

namespace cubinet::inline util {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

struct Invocation {
  Arguments arguments;      // the first is looked up on the child's PATH unless it has a slash
  Environment environment;  // added to ours
  fs::path directory;       // empty for ours
  std::vector<std::string> unset;  // removed from our environment
};

struct Outcome {
  int status = 0;  // 128 plus the signal, if one ended the program
  std::string out;
  std::string err;
  double cpu_seconds = 0;
  uint64_t peak_memory = 0;  // bytes

  bool ok() const { return status == 0; }
};

// Waits for the program, with empty input. Safe from any thread. Throws Error if
// it cannot start, and Interrupted after stopping it.
Outcome run(const Invocation& invocation);

struct Ending {
  int status = 0;
  int signal = 0;  // if one ended the program
};

// Gives the program our own streams, and passes on the signals that we get until it ends. Those
// signals then stay blocked. For the only thread. Throws Error if the program cannot start.
Ending run_in_foreground(const Invocation& invocation);
// Dies of the same signal, so that a shell stops too, or returns the status.
int end_like(const Ending& ending);
// Becomes the program, in our own folder. Throws Error.
[[noreturn]] void replace_process(const Invocation& invocation);

std::optional<std::string> environment_variable(const std::string& name);
// Searches `search_path`, or PATH, unless the name has a slash.
std::optional<fs::path> find_program(const std::string& name,
                                     const std::optional<std::string>& search_path = std::nullopt);

// As it could be pasted into a POSIX shell.
std::string shell_quote(std::string_view word);
std::string shell_quote(const Arguments& arguments);

}  // namespace cubinet::inline util
