#include "compile/witness.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "compile/relocation.h"
#include "compile/slice/host_view.h"
#include "toolkit/host_flags.h"
#include "toolkit/host_text.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;

// The front end takes about as long to instantiate and emit one instruction as to parse these.
constexpr size_t tokens_per_instruction = 8;
// Slices are tried if they, with the witness's, promise to cost less than this of the whole runs.
constexpr size_t most_percent_of_cost = 85;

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
      toolkit::records_lines(cicc) || (!slice && stubs_record_positions(cicc, compilation.plan));
  const auto digest = records_positions ? std::nullopt : toolkit::digest_without_positions(text);
  if (!digest) compilation.key_on_folder(action);
  for (auto& [input, file] : action.inputs)
    if (input == name && (slice || digest))
      file = digest ? make_file(text, *digest) : make_file(text);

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

std::string_view name_of(Breadth breadth) { return breadth == Breadth::narrow ? "narrow" : "wide"; }

std::string describe(const Slice& slice, Breadth breadth) {
  const auto share = [&](size_t tokens) {
    return fmt::format("{:.1f}%", 100.0 * static_cast<double>(tokens) /
                                      static_cast<double>(slice.tokens_of_whole));
  };
  std::string text = fmt::format("a {} slice keeps {} of {}", name_of(breadth), share(slice.tokens),
                                 count_of(slice.tokens_of_whole, "token"));
  for (const Slice::Cause& cause : slice.causes)
    text += fmt::format("\n{:>7} for {}{}", share(cause.tokens), cause.what,
                        cause.place.empty() ? "" : " at " + cause.place);
  return text;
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
  return whole;
}

std::optional<ActionResult> Witness::testify(const Step& step, Graph& graph) {
  cicc_ = step.stage;
  Step next = step.plain();
  const std::string obstacle =
      obstacle_to_halves(compilation_.action_for(cicc_, graph), cicc_, compilation_);
  if (!obstacle.empty()) {
    silence_ = "cicc does not run in halves";
  } else if (auto run = std::make_shared<FrontEndRun>(cicc_, graph, compilation_); run->bitcode) {
    File& written = run->result.outputs[cicc_.output_index(StageOption::stub_file)];
    if (written && !stubs_record_positions(cicc_, compilation_.plan))
      written = make_file(toolkit::without_count_of_temporaries(written->bytes));
    has_compiled_ = true;
    // The other targets need not wait for the optimiser.
    if (cicc_.has(StageOption::makes_module_id))
      graph.put(cicc_.file_of(StageOption::module_id_file),
                run->result.outputs[cicc_.output_index(StageOption::module_id_file)]);
    if (written && other_targets_ > 0) take_evidence(*run, graph);
    next.rule = [self = shared_from_this(), run](const Step& same, Graph& grown) {
      std::optional<ActionResult> result = run->optimise(same.stage, self->compilation_);
      if (result) return result;
      // Another run could choose another id than the one that the other targets have.
      Step plain = same.plain();
      take_module_id_as_input(plain.stage);
      grown.add(std::move(plain));
      return result;
    };
  }
  graph.put(signal, nullptr);
  graph.add(std::move(next));
  return std::nullopt;
}

void Witness::take_evidence(const FrontEndRun& run, const Graph& graph) {
  silence_ = "the witness's IR cannot be read";
  if (!run.order) return;
  order_ = run.order;
  meaning_ = digest_of_meaning(*run.bitcode->module);
  for (const formats::IrGlobal& global : run.bitcode->module->globals)
    instructions_ += global.instructions;
  registrations_ = toolkit::read_registrations(
      run.result.outputs[cicc_.output_index(StageOption::stub_file)]->bytes);
  const Stopwatch stopwatch;
  try {
    slicer_.emplace(graph.get(source_of(cicc_))->bytes, registrations_);
    interface_ = digest_of_interface(slicer_->outline());
    silence_.clear();
  } catch (const CannotSlice& reason) {
    silence_ = reason.what();
  }
  compilation_.trace(stopwatch, "slice", cicc_.target);
}

Witness::Attempt& Witness::attempt(Breadth breadth) const {
  Attempt& attempt = attempts_[static_cast<size_t>(breadth)];
  std::call_once(attempt.is_cut, [&] {
    const Stopwatch stopwatch;
    const auto has_no_name = [](const toolkit::Registration& it) { return it.address.empty(); };
    if (breadth == Breadth::narrow && std::ranges::any_of(registrations_, has_no_name)) {
      attempt.objection = "an instance has no name, as for a lambda";
      return;
    }
    attempt.slice = slicer_->cut(breadth);
    const size_t sliced = attempt.slice.tokens + tokens_per_instruction * order_->instructions();
    const size_t whole = attempt.slice.tokens_of_whole + tokens_per_instruction * instructions_;
    if (sliced * (other_targets_ + 1) * 100 > whole * other_targets_ * most_percent_of_cost)
      attempt.objection = "a slice would not pay";
    compilation_.trace(stopwatch, "slice", cicc_.target, describe(attempt.slice, breadth));
  });
  return attempt;
}

const Witness::Trial& Witness::trial(Breadth breadth, const Graph& graph) const {
  Attempt& it = attempt(breadth);
  std::call_once(it.is_tried, [&] {
    Stage cicc = cicc_;
    take_module_id_as_input(cicc);
    FrontEndRun run(cicc, graph, compilation_, &it.slice);
    it.trial = {judge(run), std::move(run.order), messages_in(run.result)};
    if (run.result.ok()) return;
    // What a user can act on, or report.
    for (const std::string_view line : lines(run.result.err)) {
      if (!contains(line, "error")) continue;
      compilation_.trace({}, "slice", cicc_.target, fmt::format("it fails with: {}", line));
      break;
    }
  });
  return it.trial;
}

std::string Witness::judge(const FrontEndRun& run) const {
  if (!run.order) return "the witness's slice does not compile";
  if (digest_of_meaning(*run.bitcode->module) != meaning_)
    return "the witness's slice gives other IR";
  if (run.order->kernels() != order_->kernels()) return "the witness's slice reorders the kernels";
  return "";
}

}  // namespace cubinet::compile
