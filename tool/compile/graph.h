// Takes the steps of one compile, each as soon as the files that it reads exist.
//
// The graph starts with a step for each line of nvcc's plan, and can grow: in place of a result,
// a step may add other steps that will make its files.
//
//   k.ii ─▶ cicc on a slice ─▶ k.ptx ─▶ ptxas
//                 └─ if that run warns, it adds:  k.ii ─▶ cicc ─▶ k.ptx
//
// nvcc stops at its first failure. So after a failure no step of a later line starts, but those
// of earlier lines still do, since nvcc would have printed their messages.
#pragma once

#include <list>
#include <map>

#include "compile/action.h"
#include "toolkit/dryrun.h"
#include "util/jobs.h"

namespace cubinet::compile {

class Graph;
struct Step;
// Takes a step. A result gives the stage's outputs, and is that of its line of nvcc's plan.
using Rule = std::function<std::optional<ActionResult>(const Step&, Graph&)>;

struct Step {
  toolkit::Stage stage;
  size_t line = 0;
  Rule rule;  // if empty, the graph's plain rule
  // Makes the step a trial, whose failure fails nothing. Its outputs get this before their names,
  // and are null if it fails.
  std::string prefix;
  // Any other step fails, without being taken, if one of its inputs is null.
  bool accepts_null_inputs = false;
  // A file that the step can do without. It waits for it only while other steps are running.
  std::string awaited;

  // To fall back on.
  Step plain() const { return {stage, line, nullptr, prefix}; }
};

// Safe from any thread. Each task that it gives to the pool keeps it alive.
class Graph : public std::enable_shared_from_this<Graph> {
 public:
  // A graph's tasks have this many priorities, from its own upwards.
  static constexpr int priorities = 8;

  Graph(JobPool& pool, int priority, Rule plain_rule)
      : pool_(pool), priority_(priority), plain_rule_(std::move(plain_rule)) {}

  // Both are for before start(), or for a step.
  void add(Step step);
  void put(const std::string& name, File file);
  File get(const std::string& name) const;

  // `done` is called once no step can start.
  void start(std::function<void(const Graph&)> done);

  // These are for `done`. A step that throws NotUnderstood ends the graph, with its reason.
  const std::optional<std::string>& not_understood() const { return not_understood_; }
  const std::map<size_t, ActionResult>& results() const { return results_; }

  // Called with each line's step as it ends, and the number of lines that have.
  std::function<void(const Step&, size_t)> on_result;

 private:
  bool is_wanted(const Step& step) const { return step.line <= last_line_ && !not_understood_; }
  bool lacks_an_input(const Step& step) const;
  void take(const Step& step);
  void publish(const Step& step, ActionResult result);
  void start_steps_if(const std::function<bool(const Step&)>& is_ready);
  void start_ready_steps(std::unique_lock<std::mutex> lock);

  JobPool& pool_;
  int priority_;
  Rule plain_rule_;
  std::function<void(const Graph&)> done_;

  mutable std::mutex mutex_;
  std::list<Step> waiting_;
  size_t running_ = 0;
  std::map<std::string, File> files_;
  std::map<size_t, ActionResult> results_;  // by line
  size_t last_line_ = SIZE_MAX;             // the first to fail
  std::optional<std::string> not_understood_;
};

}  // namespace cubinet::compile
