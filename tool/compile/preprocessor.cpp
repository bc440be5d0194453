#include "compile/preprocessor.h"

#include <algorithm>

#include "compile/cache/record.h"
#include "compile/counters.h"
#include "toolkit/preprocessed.h"

namespace cubinet::compile {
namespace {

bool hinders_replay(const toolkit::Stage& stage) {
  return stage.has(toolkit::StageOption::forced_macros) ||
         stage.has(toolkit::StageOption::input_charset) ||
         std::ranges::any_of(stage.arguments, has_unknowable_macro);
}

std::string encode(std::string_view snapshot, const HeaderRecording& recording) {
  RecordWriter record;
  record.add(snapshot).add(recording.quoted_source).add(recording.doubtful_macros);
  for (const RecordedInclude& include : recording.includes)
    record.add(include.text).add(include.macros);
  return record.bytes();
}

// Nothing if a header has changed.
std::optional<HeaderRecording> recall(const Digest& key, const Site& site) {
  const auto entry = site.store.get(key);
  if (!entry) return std::nullopt;
  RecordReader record(*entry);
  if (!check_snapshot(record.view(), site)) return std::nullopt;
  HeaderRecording recording{.quoted_source = record.text()};
  recording.doubtful_macros = record.texts();
  while (!record.done()) recording.includes.push_back({record.text(), record.text()});
  return recording;
}

// The same run on another file, without the headers that the command line includes.
toolkit::Stage reading(const std::string& file, const toolkit::Stage& preprocessor) {
  toolkit::Stage stage = preprocessor;
  *stage.source_argument() = std::string(toolkit::scratch_placeholder) + file;
  stage.remove(toolkit::StageOption::forced_include);
  return stage;
}

}  // namespace

FastPreprocessor::FastPreprocessor(Workbench& workbench, std::string source, const Toolset& tools,
                                   const Site& site, FileTime started)
    : workbench_(workbench),
      tools_(tools),
      site_(site),
      started_(started),
      path_(std::move(source)),
      bytes_(try_read_file(site.directory / path_)) {
  if (bytes_ && tools.host_is_gcc) source_ = read_source_text(*bytes_);
}

StageResult FastPreprocessor::run(const toolkit::Stage& stage) const {
  if (!source_ || has_unknowable_macro(source_->preamble) || hinders_replay(stage))
    return workbench_.execute(stage);
  const auto recording = recall(key_of(stage, *source_), site_);
  if (!recording) return record(stage, *source_);

  std::optional<StageResult> result = replay(stage, *recording, *source_);
  site_.store.count(std::string(counter::fast_mode) +
                    (result ? "headers replayed" : "headers read again, being in doubt"));
  return result ? std::move(*result) : workbench_.execute(stage);
}

Digest FastPreprocessor::key_of(const toolkit::Stage& stage, const SourceText& source) const {
  Hasher key = workbench_.start_key(toolkit::Tool::preprocessor);
  key.add("headers 1").add(CUBINET_VERSION).add(source.preamble);
  key.add(site_.directory.native()).add(environment_variable("PWD").value_or(""));
  for (const std::string& argument : stage.arguments) key.add(argument);
  return key.finish();
}

StageResult FastPreprocessor::record(const toolkit::Stage& stage, const SourceText& source) const {
  toolkit::Stage dumping = stage;
  dumping.arguments.insert(dumping.source_argument(), "-dD");
  StageResult result = workbench_.execute(dumping);
  if (!result.ok()) return result;
  std::optional<MacroDump> dump = read_macro_dump(*result.outputs[0], source);
  if (!dump) return workbench_.execute(stage);

  if (result.is_clean())
    if (const auto snapshot = snapshot_of_headers(dump->text))
      site_.store.put(key_of(stage, source), encode(*snapshot, dump->recording));
  workbench_.write(stage.outputs[0], dump->text);
  result.outputs[0] = std::move(dump->text);
  return result;
}

std::optional<std::string> FastPreprocessor::snapshot_of_headers(
    std::string_view preprocessed) const {
  // The key was made from the source before the preprocessor read it.
  const fs::path source = site_.directory / path_;
  const auto stamp = stamp_of(source.c_str());
  if (!stamp || stamp->changed_since(started_) || route_changed_since(source, started_) ||
      tools_.changed_since(started_))
    return std::nullopt;

  const toolkit::PreprocessedFacts facts = toolkit::examine_preprocessed(preprocessed, "");
  if (!source_ || facts.reads_the_clock) return std::nullopt;
  Reads reads = tools_.reads_of(facts.opened);
  reads.preamble += source_->preamble;
  reads.search_path.push_back(fs::path(path_).has_parent_path() ? fs::path(path_).parent_path()
                                                                : ".");
  // What is unknowable below the last include is evaluated in each replay, or prevents it.
  add_header_names(bytes_.value_or(""), reads.wanted);
  return take_snapshot(reads, started_, site_);
}

std::optional<StageResult> FastPreprocessor::replay(const toolkit::Stage& stage,
                                                    const HeaderRecording& recording,
                                                    const SourceText& source) const {
  const auto input = replay_input(recording, source);
  if (!input) return std::nullopt;
  const std::string file = "replay." + stage.outputs[0];
  workbench_.write(file, *input);
  StageResult result = workbench_.execute(reading(file, stage));
  if (!result.is_clean()) return std::nullopt;
  std::optional<std::string> text = splice_headers(*result.outputs[0], recording, source);
  if (!text) return std::nullopt;
  workbench_.write(stage.outputs[0], *text);
  result.outputs[0] = std::move(text);
  return result;
}

}  // namespace cubinet::compile
