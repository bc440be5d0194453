#include "compile/replay_steps.h"

#include <algorithm>

#include "compile/cache/record.h"
#include "compile/derived_targets.h"
#include "compile/fast_mode.h"
#include "compile/headers/header_replay.h"
#include "toolkit/preprocessed.h"

namespace cubinet::compile {
namespace {

std::string encode_recording(const HeaderRecording& recording) {
  RecordWriter record;
  record.add(recording.quoted_source).add(recording.doubtful_macros);
  for (const RecordedInclude& include : recording.includes)
    record.add(include.text).add(include.macros);
  return record.bytes();
}

HeaderRecording decode_recording(std::string_view bytes) {
  RecordReader record(bytes);
  HeaderRecording recording{.quoted_source = record.text()};
  recording.doubtful_macros = record.texts();
  while (!record.done()) recording.includes.push_back({record.text(), record.text()});
  return recording;
}

class HeaderReplay : public std::enable_shared_from_this<HeaderReplay> {
 public:
  HeaderReplay(const std::vector<Step*>& preprocessors, const Compilation& compilation)
      : compilation_(compilation),
        path_(compilation.job.directory / compilation.command.source),
        bytes_(try_read_file(path_)),
        source_(bytes_ ? read_source_text(*bytes_) : std::nullopt),
        targets_(preprocessors, compilation) {}

  bool is_possible() const { return source_ && !has_unknowable_macro(source_->preamble); }
  const DerivedTargets& targets() const { return targets_; }

  std::optional<ActionResult> take(const Step& step, Graph& graph) {
    std::optional<Pass> pass = targets_.is_follower(step) ? derive(step, graph) : std::nullopt;
    if (!pass) pass = record(step, graph);
    if (targets_.is_leader(step)) graph.put(DerivedTargets::signal, nullptr);

    // A trial is there to be checked, so it replays even what it has just recorded.
    auto& [result, text] = *pass;
    const File recording = std::exchange(result.outputs[0], text);
    const bool replays = recording && (!text || !step.prefix.empty());
    if (!replays && (text || !result.ok())) return std::move(result);
    Step next = step.plain();
    if (replays)
      next.rule = [self = shared_from_this(), recording](const Step& same, Graph& grown) {
        return self->replay(same, grown, decode_recording(recording->bytes));
      };
    graph.add(std::move(next));
    return std::nullopt;
  }

 private:
  struct Pass {
    ActionResult result;  // whose output is the recording, if there is one
    File text;            // unless that came from the cache
  };

  // It is keyed on the source down to its last `#include`.
  Action recording_action(const Step& step, const Graph& graph) const {
    Action action = compilation_.action_for(dumping_macros(step.stage), graph);
    action.keep = Action::Keep::success;
    action.facts.emplace_back("the source's directives", source_->preamble);
    compilation_.key_on_folder(action);
    return action;
  }

  Pass record(const Step& step, const Graph& graph) {
    Action action = recording_action(step, graph);
    File text;
    action.review = [&](ActionResult& result) {
      const File output = std::exchange(result.outputs[0], nullptr);
      if (!result.ok() || !output) return false;
      const PoppedMacros popped = macros_popped_by(output->bytes);
      if (targets_.is_leader(step)) popped_ = popped;
      auto dump = read_macro_dump(output->bytes, *source_, popped);
      if (!dump) return false;
      text = make_file(std::move(dump->text));
      result.reads = reads_of_headers(text->bytes);
      if (!result.is_clean() || !result.reads) return false;
      result.outputs[0] = make_file(encode_recording(dump->recording));
      if (targets_.is_leader(step))
        result.outputs.push_back(make_file(targets_.lead(step.stage, output)));
      return true;
    };
    ActionResult result = compilation_.run(action);
    if (targets_.is_leader(step) && result.outputs.size() > 1) lead_ = result.outputs[1]->bytes;
    return {std::move(result), text};
  }

  // Its entry needs no snapshot, since the leader's has just been checked.
  std::optional<Pass> derive(const Step& step, const Graph& graph) const {
    if (lead_.empty()) return std::nullopt;
    Action entry = recording_action(step, graph);
    entry.facts.emplace_back("the newest target's text", lead_);
    if (!entry.program.digest) return std::nullopt;
    if (auto result = compilation_.executor.find(entry)) return Pass{std::move(*result)};
    const std::optional<std::string> output = targets_.follow(step.stage);
    auto dump = output ? read_macro_dump(*output, *source_, popped_) : std::nullopt;
    if (!dump) return std::nullopt;
    const ActionResult result{.outputs = {make_file(encode_recording(dump->recording))}};
    compilation_.executor.remember(entry, result);
    return Pass{result, make_file(std::move(dump->text))};
  }

  PoppedMacros macros_popped_by(std::string_view dump) const {
    PoppedMacros popped;
    popped.read(*bytes_);
    popped.read(directives_in(compilation_.tools.host.flags));
    for (const std::string& header : toolkit::examine_preprocessed(dump, "").opened)
      popped.read(try_read_file(compilation_.job.directory / header).value_or("pop_macro"));
    return popped;
  }

  std::optional<Reads> reads_of_headers(std::string_view preprocessed) const {
    const toolkit::PreprocessedFacts facts = toolkit::examine_preprocessed(preprocessed, "");
    // The key was made from the source before the preprocessor read it.
    if (facts.reads_the_clock || any_changed_since({path_}, compilation_.tools.read_at))
      return std::nullopt;
    Reads reads = compilation_.tools.reads_of(facts.opened);
    reads.preamble += source_->preamble;
    const fs::path folder = fs::path(compilation_.command.source).parent_path();
    reads.search_path.push_back(folder.empty() ? "." : folder);
    // What is unknowable below the last include is evaluated in each replay, or prevents it.
    add_header_names(*bytes_, reads.wanted);
    return reads;
  }

  std::optional<ActionResult> replay(const Step& step, Graph& graph,
                                     const HeaderRecording& recording) const {
    if (std::optional<std::string> input = replay_input(recording, *source_)) {
      ActionResult result =
          compilation_.run(preprocessing_of(std::move(*input), step.stage, compilation_));
      File& output = result.outputs[0];
      if (auto text = result.is_clean() && output
                          ? splice_headers(output->bytes, recording, *source_)
                          : std::nullopt) {
        count_in_fast_mode(compilation_, "headers replayed");
        output = make_file(std::move(*text));
        return result;
      }
    }
    count_in_fast_mode(compilation_, "headers read again, being in doubt");
    graph.add(step.plain());
    return std::nullopt;
  }

  const Compilation& compilation_;
  fs::path path_;
  std::optional<std::string> bytes_;
  std::optional<SourceText> source_;  // views `bytes_`
  DerivedTargets targets_;
  PoppedMacros popped_;  // by the leader's files
  std::string lead_;     // what DerivedTargets::lead() gave, now or for the leader's entry
};

}  // namespace

void replay_headers(std::vector<Step*> preprocessors, const Compilation& compilation) {
  const toolkit::HostProbe& host = compilation.tools.host;
  std::erase_if(preprocessors, [](const Step* step) {
    return step->stage.has(toolkit::StageOption::forced_macros) ||
           step->stage.has(toolkit::StageOption::input_charset) ||
           std::ranges::any_of(step->stage.arguments, has_unknowable_macro);
  });
  if (!host.is_gcc || !host.unknown_part.empty() || preprocessors.empty()) return;
  const auto replay = std::make_shared<HeaderReplay>(preprocessors, compilation);
  if (!replay->is_possible()) return;
  for (Step* step : preprocessors) {
    step->rule = [replay](const Step& self, Graph& graph) { return replay->take(self, graph); };
    if (replay->targets().is_follower(*step)) step->awaited = DerivedTargets::signal;
  }
}

}  // namespace cubinet::compile
