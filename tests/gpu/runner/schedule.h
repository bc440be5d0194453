// Decides which step runs next and for how long, so that the run ends within its budget.
#pragma once

#include <deque>
#include <map>

#include "runner/options.h"
#include "runner/plan.h"
#include "runner/result.h"

namespace cubinet::kit {

class Schedule {
 public:
  // Starts the clock. Throws std::invalid_argument if a chosen step is in no group of the plan.
  explicit Schedule(const Options& options);

  // Runs the next step, or says why it does not. Gives nothing once no step is left.
  std::optional<Result> run_next(bool is_simulated);

  // Gives up on the steps that are left, which then come as not run.
  void abandon(std::string why) { abandoned_because_ = std::move(why); }

  std::vector<std::string> waiting() const;
  Seconds elapsed() const { return Clock::now() - start_; }

 private:
  bool is_chosen(const Step& step) const;
  Result attempt(const Step& step, bool is_simulated) const;
  // Queues the chosen members. Gives a result if there is none to speak for the group.
  std::optional<Result> expand(const Step& group, Result listing);
  void note_timeout(const Step& step);

  const Options& options_;
  Clock::time_point start_ = Clock::now();
  std::deque<Step> queue_;
  std::map<std::string, int> timeouts_;  // by group
  std::string abandoned_because_;
};

}  // namespace cubinet::kit
