// Runs cicc and ptxas through sccache, which holds a team's shared cache.
//
// sccache keys these tools on the program, most arguments and the input's bytes. That is
// too little, since it misses libdevice and the compilers' variables, and too much, since
// temporary and checkout paths are in it. So a stage runs in a folder of its own, under
// fixed relative names, and with a key of ours added to sccache's.
//
// Only a complete success is used. After anything else the caller runs the stage itself,
// so sccache can neither fail a build nor change its messages.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "compile/cache/store.h"
#include "compile/job.h"
#include "toolkit/dryrun.h"

namespace cubinet::compile {

class Sccache {
 public:
  struct Request {
    const toolkit::Stage& stage;
    const CompileJob& job;
    const Environment& environment;  // nvcc's
    const std::vector<std::string>& surroundings;
    Digest tool;
    fs::path scratch;  // has the inputs, and gets the outputs
  };

  struct Attempt {
    std::optional<Outcome> success;
    std::string complaint;  // if it was tried and failed
  };

  // From CUBINET_SCCACHE. Throws Error if that names no program.
  explicit Sccache(Store& store);

  // Safe from any thread, as is the rest.
  Attempt run(const Request& request);

  // For a complaint about a stage that then succeeded. sccache is not tried again.
  void give_up(const std::string& complaint);
  std::optional<std::string> failure() const;

 private:
  Store& store_;
  fs::path program_;
  mutable std::mutex mutex_;
  std::optional<std::string> failure_;
};

}  // namespace cubinet::compile
