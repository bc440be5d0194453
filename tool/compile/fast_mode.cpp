#include "compile/fast_mode.h"

#include <algorithm>

#include "compile/host_code.h"
#include "compile/kernel_assembly.h"
#include "compile/replay_steps.h"
#include "compile/slice_steps.h"
#include "toolkit/recorded_origins.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;
using toolkit::Tool;

bool reads_only_its_source(const Stage& stage) {
  return stage.inputs.size() == (stage.has(StageOption::makes_module_id) ? 1 : 2);
}

// Why the stage must run as in `exact` mode, or empty.
std::string obstacle_in(const Stage& stage) {
  if (toolkit::is_device_debug(stage)) return "device debug information";
  if (stage.has(StageOption::relocatable) || stage.has(StageOption::lto_file))
    return "relocatable code";
  if (stage.has(StageOption::enable_tile)) return "tile code";
  if (stage.has(StageOption::keeps_unused_functions)) return "unused functions are kept";
  return reads_only_its_source(stage) ? "" : "it reads more than a source and the module id";
}

// Other stages use more of its work than its PTX.
bool must_see_whole_source(const Stage& cicc, const toolkit::StagePlan& plan) {
  return cicc.has(StageOption::makes_module_id) ||
         plan.is_consumed(cicc.file_of(StageOption::stub_file));
}

// Returns whether there is a witness.
bool rewrite_cicc(std::vector<Step>& steps, const Compilation& compilation) {
  std::vector<Step*> targets;
  for (Step& step : steps) {
    if (step.stage.tool != Tool::cicc) continue;
    if (const std::string obstacle = obstacle_in(step.stage); obstacle.empty())
      targets.push_back(&step);
    else
      count_in_fast_mode(compilation, "not pruned: " + obstacle);
  }
  if (targets.empty()) return false;
  // By the plan's own stage, so that `verify` mode has the same witness.
  const auto is_whole = [&](const Step* step) {
    return must_see_whole_source(compilation.plan.stages[step->line], compilation.plan);
  };
  const auto found = std::ranges::find_if(targets, is_whole);
  Step* chosen = found == targets.end() ? targets.back() : *found;
  std::erase_if(targets, [&](const Step* step) { return step == chosen || is_whole(step); });

  slice_targets(*chosen, targets, compilation);
  return true;
}

// Replayed text has other blank lines, which only the rules here leave out of their keys.
bool only_rules_read(const std::string& file, const std::vector<Step>& steps) {
  return std::ranges::all_of(steps, [&](const Step& step) {
    return step.rule || std::ranges::count(step.stage.inputs, file) == 0;
  });
}

}  // namespace

void rewrite_for_fast_mode(std::vector<Step>& steps, const Compilation& compilation) {
  const bool has_witness = rewrite_cicc(steps, compilation);
  for (Step& step : steps) {
    const Stage& stage = step.stage;
    if (stage.tool == Tool::front_end && has_witness && obstacle_in(stage).empty() &&
        compilation.tools.programs.at(stage.tool).digest)
      step.rule = [&](const Step& self, Graph& graph) {
        return write_host_code(self, graph, compilation);
      };
    if (stage.tool == Tool::ptxas && stage.inputs.size() == 1 && stage.outputs.size() == 1)
      step.rule = [&](const Step& self, Graph& graph) {
        return assemble_by_kernel(self, graph, compilation);
      };
  }
  std::vector<Step*> preprocessors;
  for (Step& step : steps)
    if (step.stage.tool == Tool::preprocessor && only_rules_read(step.stage.outputs[0], steps))
      preprocessors.push_back(&step);
  replay_headers(std::move(preprocessors), compilation);
}

const std::string& source_of(const Stage& stage) {
  return stage.inputs[stage.inputs[0] == stage.file_of(StageOption::module_id_file) ? 1 : 0];
}

void count_in_fast_mode(const Compilation& compilation, std::string_view what, size_t amount) {
  compilation.executor.store().count(std::string(counter::fast_mode).append(what), amount);
}

}  // namespace cubinet::compile
