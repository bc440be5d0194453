// Runs actions, or recalls their results. Every compiler runs here, unless the launcher becomes
// plain nvcc. So each run is keyed in one way, holds a job slot, and is in the statistics and the
// trace.
//
// Of equal actions only the first runs. The others wait for it and take its result from the
// store. They count as neither runs nor hits, since a hit means that an earlier build paid.
#pragma once

#include <condition_variable>
#include <set>

#include "compile/action.h"
#include "compile/budget.h"
#include "compile/trace.h"

namespace cubinet::compile {

// Safe from any thread.
class Executor {
 public:
  // Zero jobs means the Budget's default.
  Executor(Store& store, size_t jobs, Runner runner = run_locally)
      : store_(store), budget_(store.folder(), jobs), runner_(std::move(runner)) {}

  // Throws Error if the program cannot be started.
  ActionResult run(const Action& action);
  // For a result that we can make without the program. Neither knows of `copied_input`.
  std::optional<ActionResult> find(const Action& action);
  void remember(const Action& action, const ActionResult& result);

  Store& store() const { return store_; }
  size_t jobs() const { return budget_.jobs(); }
  // For work of our own, such as slicing.
  void add_to_trace(StageTiming timing);
  Trace trace() const;

 private:
  class Claim;

  std::optional<ActionResult> recall(const Action& action, const Digest& key, std::string& stale);
  std::optional<ActionResult> download(const Action& action, const Digest& key, std::string& stale);
  void count_hit(const Action& action, const Digest& key, ActionResult& result, uint64_t started);
  ActionResult execute(const Action& action);
  void keep(const Action& action, const Digest& key, const ActionResult& result);
  void count(const Action& action, const ActionResult& result, uint64_t started);

  Store& store_;
  Budget budget_;
  Runner runner_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::set<Digest> claimed_;  // the keys that a thread is working on
  std::set<Digest> made_;     // the keys of the entries that we have stored
  Trace trace_;
};

}  // namespace cubinet::compile
