// One nvcc command whose plan is known, and the action for each of its stages.
//
// Stages run in the user's folder, so that relative paths and messages are nvcc's.
#pragma once

#include "compile/executor.h"
#include "compile/graph.h"
#include "compile/job.h"
#include "compile/sccache.h"
#include "compile/toolset.h"

namespace cubinet::compile {

struct Compilation {
  Executor& executor;
  Sccache& sccache;
  CompileJob job;  // that of the nvcc behind any scripts
  toolkit::NvccCommand command;
  toolkit::StagePlan plan;
  Toolset tools;

  // The graph of the job's mode, which must not outlive this. It is not yet started.
  std::shared_ptr<Graph> make_graph(JobPool& pool, int priority) const;

  // As in `exact` mode: keyed on all that it reads. Its inputs are taken from the graph.
  Action action_for(const toolkit::Stage& stage, const Graph& graph) const;
  // The same without its inputs, and with nothing added for the tool.
  Action bare_action_for(const toolkit::Stage& stage) const;
  // For an action whose result names the folder that it ran in.
  void key_on_folder(Action& action) const;
  // Throws NotUnderstood if a signal ends the tool, for which nvcc has words of its own.
  ActionResult run(const Action& action) const;
  // The job slots that one stage of the tool can use, if those of all targets run at once.
  size_t jobs_for_each(toolkit::Tool tool) const;

  void trace(const Stopwatch& since, std::string work, std::string target,
             std::string note = {}) const;
  // Counts a stage that could not be taken apart as usual, with the reason.
  void count_not_split(std::string_view what) const;
};

}  // namespace cubinet::compile
