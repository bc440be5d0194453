#include "compile/front_end.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "toolkit/host_flags.h"
#include "toolkit/host_text.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;

// The launch stubs name source lines, which reach the host's debug information.
bool stubs_record_positions(const Stage& cicc, const toolkit::StagePlan& plan) {
  const auto host = std::ranges::find(plan.stages, toolkit::Tool::host_compiler, &Stage::tool);
  return host != plan.stages.end() && plan.is_consumed(cicc.file_of(StageOption::stub_file)) &&
         std::ranges::any_of(host->arguments, toolkit::host_flag_records_paths);
}

Action front_end_action(Stage cicc, const Graph& graph, const Compilation& compilation,
                        const Slice* slice) {
  const std::string source = source_of(cicc);
  const std::string name = slice ? "slice." + source : source;
  if (slice) {
    cicc.rename(source, name);
    // Leaving code out makes warnings of its own, such as for an unused function.
    cicc.remove(StageOption::warnings_as_errors);
  }
  Action action = front_end_of(compilation.action_for(cicc, graph), cicc);
  const std::string& text = slice ? slice->text : graph.get(source)->bytes;
  const bool records_positions =
      toolkit::records_lines(cicc) ||
      (slice == nullptr && stubs_record_positions(cicc, compilation.plan));
  const auto digest = records_positions ? std::nullopt : toolkit::digest_without_positions(text);
  if (!digest) compilation.key_on_folder(action);
  if (digest)
    action.replace_input(name, make_file(text, *digest));
  else if (slice)
    action.replace_input(name, make_file(text));

  // nvcc renames its files when a target is added, and their names reach only the module id.
  if (!cicc.has(StageOption::makes_module_id)) {
    action.keyed_arguments = cicc.options_without_files();
    action.facts.emplace_back("the fatbin's header", cicc.value_of(StageOption::fatbin_header));
    if (!toolkit::disguises_module_id(cicc))
      action.copied_input = cicc.file_of(StageOption::module_id_file);
  }
  if (slice) {
    // Its messages are never shown, and if it fails it is not worth trying again.
    action.keep = Action::Keep::errors_too;
    action.facts.emplace_back("slicing", "");
  } else {
    // A message names a line, which the key leaves out.
    action.review = [tidy = action.review](ActionResult& result) {
      return tidy(result) && result.is_clean();
    };
  }
  return action;
}

}  // namespace

std::set<std::string> messages_in(const ActionResult& result) {
  std::set<std::string> messages;
  for (const std::string_view line : lines(result.err))
    if (const size_t at = line.find("): "); at != std::string_view::npos && line[0] != ' ')
      messages.emplace(line.substr(at + 3));
  return messages;
}

FrontEndRun::FrontEndRun(const Stage& cicc, const Graph& graph, const Compilation& compilation,
                         const Slice* slice) {
  const Action action = front_end_action(cicc, graph, compilation, slice);
  result = compilation.run(action);
  if (!result.ok() || !result.outputs[cicc.output_index(StageOption::output)]) return;
  if (const auto index = index_of_stubs(cicc); index && result.outputs[*index]) {
    stubs = result.outputs[*index]->bytes;
    if (!stubs_record_positions(cicc, compilation.plan))
      result.outputs[*index] = make_file(toolkit::without_count_of_temporaries(stubs));
  }
  bitcode.emplace(action, result, cicc, compilation);
  if (bitcode->module) order.emplace(*bitcode->module);
}

std::optional<ActionResult> FrontEndRun::optimise(const Stage& cicc,
                                                  const Compilation& compilation) const {
  const ActionResult optimised = run_optimiser(*bitcode, cicc, compilation);
  // Cached bitcode may have other positions than the source now has.
  if (!optimised.ok() || !optimised.outputs[0] || (result.cached && !optimised.is_clean()))
    return std::nullopt;
  ActionResult whole = result;
  whole.outputs[cicc.output_index(StageOption::output)] = optimised.outputs[0];
  whole.out += optimised.out;
  whole.err += optimised.err;
  whole.cost += optimised.cost;
  return whole;
}

}  // namespace cubinet::compile
