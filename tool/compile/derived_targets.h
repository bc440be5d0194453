// Preprocesses all but one of a compile's targets from that one's output. headers/skeleton.h says
// how.
#pragma once

#include "compile/compilation.h"
#include "compile/headers/skeleton.h"

namespace cubinet::compile {

// The stage's action on another text, without the headers that the command line includes.
Action preprocessing_of(std::string text, toolkit::Stage stage, const Compilation& compilation);
toolkit::Stage dumping_macros(toolkit::Stage stage);

class DerivedTargets {
 public:
  // The file that the leader's step puts in the graph, whatever the outcome.
  static constexpr const char* signal = "the leader's signal";

  // The leader is the newest target, which includes the most. Others follow it if their commands
  // differ from its own only in macros.
  DerivedTargets(const std::vector<Step*>& preprocessors, const Compilation& compilation);

  bool is_leader(const Step& step) const { return !followers_.empty() && step.line == leader_; }
  bool is_follower(const Step& step) const { return followers_.contains(step.line); }

  // Takes the leader's output of `-dD`. Returns a digest of all that the followers' depends on, or
  // nothing if they cannot follow.
  std::string lead(const toolkit::Stage& stage, File dump);
  // A follower's output of `-dD`, if the leader has just run and this target can follow it.
  std::optional<std::string> follow(const toolkit::Stage& stage) const;

 private:
  // Throws CannotDerive.
  File run_skeleton(const toolkit::Stage& stage) const;

  const Compilation& compilation_;
  size_t leader_ = 0;  // lines of the plan
  std::set<size_t> followers_;
  TargetMacros macros_;
  File dump_;
  std::optional<Skeleton> skeleton_;  // views `dump_`
};

}  // namespace cubinet::compile
