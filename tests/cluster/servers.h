// Servers that a test owns: on loopback, with private state, and gone when it ends.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "util/process.h"

namespace cubinet::test {

// Throws if `./dev test-cluster` has not installed it.
fs::path cluster_part(const fs::path& relative);

// A TCP port that is free on loopback, and that this program has not been given before.
int free_port();

// They are stopped in reverse order. The kernel kills them if this program dies first.
class Servers {
 public:
  Servers() = default;
  Servers(const Servers&) = delete;
  Servers& operator=(const Servers&) = delete;
  ~Servers();

  // The server gets no variables but these, so that no setting points it elsewhere.
  void start(const std::string& name, const Arguments& arguments, const Environment& environment);
  // Throws, with the end of each log, if a server exits or the wait is far too long.
  void wait_until(const std::string& what, const std::function<bool()>& is_so) const;
  // Runs a client, with no variables but these either.
  Outcome run(const Arguments& arguments, const Environment& environment) const;

  const TemporaryDirectory folder;

 private:
  struct Server {
    pid_t process;
    fs::path log;
  };

  Arguments isolated(const Arguments& arguments, const Environment& environment) const;
  [[noreturn]] void fail(std::string problem) const;

  std::vector<Server> servers_;
};

// Standard output. Throws with the program's words if it failed.
std::string output_of(const Outcome& outcome);

}  // namespace cubinet::test
