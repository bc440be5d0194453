#include "compile/replay_steps.h"

#include <algorithm>

#include "compile/cache/record.h"
#include "compile/fast_mode.h"
#include "compile/slice/header_replay.h"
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
  explicit HeaderReplay(const Compilation& compilation)
      : compilation_(compilation),
        path_(compilation.job.directory / compilation.command.source),
        bytes_(try_read_file(path_)),
        source_(bytes_ ? read_source_text(*bytes_) : std::nullopt) {}

  bool is_possible() const { return source_ && !has_unknowable_macro(source_->preamble); }

  // The action is keyed on the source down to its last `#include`, and keeps only the recording.
  std::optional<ActionResult> record(const Step& step, Graph& graph) const {
    toolkit::Stage dumping = step.stage;
    dumping.arguments.insert(dumping.source_argument(), "-dD");
    Action action = compilation_.action_for(dumping, graph);
    action.keep = Action::Keep::success;
    action.facts.emplace_back("the source's directives", source_->preamble);
    compilation_.key_on_folder(action);
    File text;
    action.review = [&](ActionResult& result) {
      const File output = std::exchange(result.outputs[0], nullptr);
      auto dump = result.ok() && output ? read_macro_dump(output->bytes, *source_) : std::nullopt;
      if (!dump) return false;
      text = make_file(std::move(dump->text));
      result.reads = reads_of_headers(text->bytes);
      if (!result.is_clean() || !result.reads) return false;
      result.outputs[0] = make_file(encode_recording(dump->recording));
      return true;
    };
    ActionResult result = compilation_.run(action);

    // A trial is there to be checked, so it replays even what it has just recorded.
    const File recording = std::exchange(result.outputs[0], text);
    const bool replays = recording && (!text || !step.prefix.empty());
    if (!replays && (text || !result.ok())) return result;
    Step next = step.plain();
    if (replays)
      next.rule = [self = shared_from_this(), recording](const Step& same, Graph& grown) {
        return self->replay(same, grown, decode_recording(recording->bytes));
      };
    graph.add(std::move(next));
    return std::nullopt;
  }

 private:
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
      // The same run on another file, without the headers that the command line includes.
      toolkit::Stage stage = step.stage;
      const std::string name = "replay." + stage.outputs[0];
      *stage.source_argument() = std::string(toolkit::scratch_placeholder) + name;
      stage.remove(toolkit::StageOption::forced_include);
      Action action = compilation_.action_for(stage, graph);
      action.inputs = {{name, make_file(std::move(*input))}};
      ActionResult result = compilation_.run(action);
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
};

}  // namespace

Rule replaying_headers(const toolkit::Stage& preprocessor, const Compilation& compilation) {
  const toolkit::HostProbe& host = compilation.tools.host;
  if (!host.is_gcc || !host.unknown_part.empty() ||
      preprocessor.has(toolkit::StageOption::forced_macros) ||
      preprocessor.has(toolkit::StageOption::input_charset) ||
      std::ranges::any_of(preprocessor.arguments, has_unknowable_macro))
    return nullptr;
  const auto replay = std::make_shared<HeaderReplay>(compilation);
  if (!replay->is_possible()) return nullptr;
  return [replay](const Step& step, Graph& graph) { return replay->record(step, graph); };
}

}  // namespace cubinet::compile
