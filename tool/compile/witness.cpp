#include "compile/witness.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "compile/relocation.h"
#include "toolkit/host_flags.h"
#include "toolkit/host_text.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;

// The front end takes about as long to instantiate and emit one instruction as to parse these.
constexpr size_t tokens_per_instruction = 12;
// Slices are tried if they, with the witness's, promise to cost less than this of the whole runs.
constexpr size_t most_percent_of_cost = 90;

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

// The first thread to ask makes the value, and the others wait for it or for its exception.
template <typename Key, typename Value, typename Make>
const Value& make_once(std::map<Key, std::shared_future<Value>>& values, const Key& key,
                       std::mutex& mutex, Make make) {
  std::unique_lock lock(mutex);
  const std::shared_future<Value> value =
      values.try_emplace(key, std::async(std::launch::deferred, make)).first->second;
  lock.unlock();
  return value.get();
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
  source_ = graph.get(source_of(cicc_));
  silence_.clear();
}

std::string Witness::objection_to(Breadth breadth) const {
  const auto has_no_name = [](const toolkit::Registration& it) { return it.address.empty(); };
  if (breadth == Breadth::narrow && std::ranges::any_of(registrations_, has_no_name))
    return "an instance has no name, as for a lambda";
  const Slice& slice = own_slice(breadth);
  const size_t sliced = slice.tokens + tokens_per_instruction * order_->instructions();
  const size_t whole = slice.tokens_of_whole + tokens_per_instruction * instructions_;
  return sliced * (other_targets_ + 1) * 100 > whole * other_targets_ * most_percent_of_cost
             ? "a slice would not pay"
             : "";
}

const Slice& Witness::slice_of(const File& source, Breadth breadth) const {
  return make_once(slices_, {source->digest, breadth}, mutex_,
                   [&] { return cut(source, breadth); });
}

Slice Witness::cut(const File& source, Breadth breadth) const {
  const Stopwatch stopwatch;
  Slice slice = slice_source(source->bytes, registrations_, breadth);
  compilation_.trace(stopwatch, "slice", cicc_.target,
                     source == source_ ? describe(slice, breadth) : "");
  return slice;
}

const Witness::Trial& Witness::trial(Breadth breadth, const Graph& graph) const {
  return make_once(trials_, breadth, mutex_, [&] { return try_slice(breadth, graph); });
}

Witness::Trial Witness::try_slice(Breadth breadth, const Graph& graph) const {
  Stage cicc = cicc_;
  take_module_id_as_input(cicc);
  const FrontEndRun run(cicc, graph, compilation_, &own_slice(breadth));
  const std::vector<std::string_view> messages = lines(run.result.err);
  const auto error =
      std::ranges::find_if(messages, [](auto line) { return contains(line, ": error"); });
  if (error != messages.end())
    compilation_.trace({}, "slice", cicc_.target, fmt::format("it fails with: {}", *error));
  return {judge(run), run.order, messages_in(run.result)};
}

std::string Witness::judge(const FrontEndRun& run) const {
  if (!run.order) return "the witness's slice does not compile";
  if (digest_of_meaning(*run.bitcode->module) != meaning_)
    return "the witness's slice gives other IR";
  if (run.order->kernels() != order_->kernels()) return "the witness's slice reorders the kernels";
  return "";
}

}  // namespace cubinet::compile
