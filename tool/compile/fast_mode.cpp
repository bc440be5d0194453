#include "compile/fast_mode.h"

#include <algorithm>

#include "compile/kernel_assembly.h"
#include "compile/replay_steps.h"
#include "compile/slice/slice.h"
#include "compile/split_cicc.h"
#include "toolkit/host_flags.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;
using toolkit::Tool;

// Why the stage must see the whole source, or empty.
std::string obstacle_in(const Stage& cicc) {
  if (toolkit::is_device_debug(cicc)) return "device debug information";
  if (cicc.has(StageOption::relocatable) || cicc.has(StageOption::lto_file))
    return "relocatable code";
  if (cicc.has(StageOption::enable_tile)) return "tile code";
  if (cicc.has(StageOption::keeps_unused_functions)) return "unused functions are kept";
  if (cicc.has(StageOption::makes_module_id)) return "it makes the module id";
  // cicc alone warns of host code, and would not see what is dropped.
  if (cicc.has(StageOption::warnings_as_errors)) return "warnings are errors";
  return cicc.inputs.size() == 2 ? "" : "it reads more than a source and the module id";
}

// `cuda_runtime.h` is the first file that nvcc includes by itself.
std::string_view toolkit_folder_in(std::string_view text) {
  const size_t end = text.find("/cuda_runtime.h\" 1");
  if (end == std::string_view::npos) return {};
  const size_t start = text.rfind('"', end) + 1;
  return text.substr(start, end + 1 - start);
}

// A function whose definition was dropped would fail only in ptxas. An unnamed type is
// mangled as `Ut<n>_`, where n counts the unnamed types before it, dropped ones too.
bool shows_effects_of_slicing(std::string_view ptx) {
  for (const std::string_view line : lines(ptx)) {
    if (!line.starts_with('.') || !contains(line, "_Z")) continue;
    if (line.starts_with(".extern .func")) return true;
    for (size_t at = 0; (at = line.find("Ut", at)) != std::string_view::npos; ++at)
      if (line.substr(std::min(line.find_first_not_of("0123456789", at + 2), line.size()))
              .starts_with('_'))
        return true;
  }
  return false;
}

// Throws CannotSlice.
SlicedSource timed_slice(std::string_view text, const Stage& cicc, const Compilation& compilation) {
  const Stopwatch stopwatch;
  SlicedSource sliced = slice_source(text, toolkit_folder_in(text));
  compilation.trace(stopwatch, "slice", cicc.target);
  return sliced;
}

// The launch stubs name source lines, which reach the host's debug information.
bool records_positions(const Stage& cicc, const toolkit::StagePlan& plan) {
  const auto host = std::ranges::find(plan.stages, Tool::host_compiler, &Stage::tool);
  const bool host_reads_stubs =
      host != plan.stages.end() && plan.is_consumed(cicc.file_of(StageOption::stub_file));
  return toolkit::records_lines(cicc) ||
         (host_reads_stubs &&
          std::ranges::any_of(host->arguments, toolkit::host_flag_records_paths));
}

Action action_on_slice(Stage cicc, const std::string& source, SlicedSource sliced,
                       const Compilation& compilation, const Graph& graph) {
  const bool needs_positions = sliced.asks_position || records_positions(cicc, compilation.plan);
  const Digest digest = needs_positions ? digest_of(sliced.text) : sliced.tokens;
  const std::string name = "slice." + source;
  cicc.rename(source, name);
  Action action = compilation.action_for(cicc, graph);
  for (auto& [input, file] : action.inputs)
    if (input == name) file = make_file(std::move(sliced.text), digest);

  // nvcc renames its files when a target is added, and their names do not reach the code.
  action.keyed_arguments = cicc.options_without_files();
  action.facts.emplace_back("the fatbin's header", cicc.value_of(StageOption::fatbin_header));
  if (needs_positions) compilation.key_on_folder(action);
  // The module id changes with the folder and with host code, but seldom reaches the output.
  if (!toolkit::disguises_module_id(cicc))
    action.copied_input = cicc.file_of(StageOption::module_id_file);
  // A slice that fails is not worth trying again.
  action.keep = Action::Keep::errors_too;
  run_in_halves(action, cicc, compilation);
  return action;
}

std::optional<ActionResult> compile_slice(const Step& step, Graph& graph,
                                          const Compilation& compilation) {
  const Stage& cicc = step.stage;
  const auto fall_back = [&](const std::string& reason) {
    count_in_fast_mode(compilation, reason);
    graph.add(step.plain());
    return std::nullopt;
  };
  const std::string& source =
      cicc.inputs[cicc.inputs[0] == cicc.file_of(StageOption::module_id_file) ? 1 : 0];
  SlicedSource sliced;
  try {
    sliced = timed_slice(graph.get(source)->bytes, cicc, compilation);
  } catch (const CannotSlice& reason) {
    return fall_back(std::string("not pruned: ") + reason.what());
  }

  const bool is_whole = sliced.is_whole;

  ActionResult result =
      compilation.run(action_on_slice(cicc, source, std::move(sliced), compilation, graph));
  if (!result.cached) count_in_fast_mode(compilation, "run on pruned text");

  const File ptx = result.outputs[cicc.output_index(StageOption::output)];
  const bool is_complete = ptx && result.outputs[cicc.output_index(StageOption::stub_file)];
  if (result.is_clean() && is_complete && (is_whole || !shows_effects_of_slicing(ptx->bytes)))
    return result;
  return fall_back("redone unpruned, for nvcc's messages");
}

// Replayed text is laid out a little differently, which only a slice makes up for.
bool only_slices_read(const std::string& file, const toolkit::StagePlan& plan) {
  return std::ranges::all_of(plan.stages, [&](const Stage& stage) {
    return std::ranges::count(stage.inputs, file) == 0 ||
           (stage.tool == Tool::cicc && obstacle_in(stage).empty());
  });
}

}  // namespace

void rewrite_for_fast_mode(std::vector<Step>& steps, const Compilation& compilation) {
  for (Step& step : steps) {
    const Stage& stage = step.stage;
    if (stage.tool == Tool::preprocessor && only_slices_read(stage.outputs[0], compilation.plan))
      step.rule = replaying_headers(stage, compilation);
    if (stage.tool == Tool::ptxas && stage.inputs.size() == 1 && stage.outputs.size() == 1)
      step.rule = [&](const Step& self, Graph& graph) {
        return assemble_by_kernel(self, graph, compilation);
      };
    if (stage.tool != Tool::cicc) continue;
    if (const std::string obstacle = obstacle_in(stage); !obstacle.empty()) {
      count_in_fast_mode(compilation, "not pruned: " + obstacle);
    } else {
      step.rule = [&](const Step& self, Graph& graph) {
        return compile_slice(self, graph, compilation);
      };
    }
  }
}

void count_in_fast_mode(const Compilation& compilation, std::string_view what, size_t amount) {
  compilation.executor.store().count(std::string(counter::fast_mode).append(what), amount);
}

}  // namespace cubinet::compile
