// Turns an action of cicc or ptxas into one that is the same on any machine, and that sccache
// reads rightly, and turns its result back.
//
// Paths reach cicc in line markers, and leave it as text: in messages, launch stubs and the
// `.file` lines of PTX. So they can be hidden on the way in and restored on the way out:
//
//   # 1 "/home/me/app/k.cu"   ─▶   # 1 "/cubinet.root/k.cu"
//
// Only `__builtin_FILE` and its kin turn a path into data, and a source with those keeps its paths.
#pragma once

#include "compile/action.h"
#include "toolkit/dryrun.h"

namespace cubinet::compile {

class SccacheAction {
 public:
  SccacheAction(const Action& local, const toolkit::Stage& stage, const fs::path& root);

  // Why the action must run here; or empty.
  std::string_view obstacle() const { return obstacle_; }
  // It runs in its scratch folder. Its command does not yet start with sccache.
  const Action& action() const { return action_; }
  // The result must have all its outputs.
  void restore(ActionResult& result) const;

 private:
  std::string hide_paths(std::string_view preprocessed) const;
  std::string restore_paths(std::string_view text, std::string_view directory) const;

  const toolkit::Stage& stage_;
  PortablePaths root_;
  std::string directory_;  // with a final slash; set if cicc makes relative paths absolute
  std::string_view obstacle_;
  Action action_;
};

}  // namespace cubinet::compile
