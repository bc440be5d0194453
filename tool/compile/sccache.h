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

#include "compile/action.h"
#include "toolkit/dryrun.h"
#include "util/settings.h"

namespace cubinet::compile {

// Safe from any thread.
class Sccache {
 public:
  explicit Sccache(Store& store, fs::path program = settings().sccache())
      : store_(store), program_(std::move(program)) {}

  // Has the stage's action go through sccache, if there is one and it takes this tool.
  void adopt(Action& action, const toolkit::Stage& stage, const fs::path& root);
  // Its complaint about a stage that then succeeded. After that it is not tried again.
  std::optional<std::string> failure() const;

 private:
  std::optional<ActionResult> attempt(const Action& action, const toolkit::Stage& stage,
                                      const fs::path& root, const Runner& runner,
                                      std::string& complaint);
  void count(std::string_view what) const;
  void give_up(const std::string& complaint);

  Store& store_;
  fs::path program_;
  mutable std::mutex mutex_;
  std::optional<std::string> failure_;
};

}  // namespace cubinet::compile
