#include "compile/workbench.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "compile/cache/record.h"
#include "compile/relocation.h"
#include "toolkit/depfile.h"
#include "toolkit/host_flags.h"
#include "toolkit/recorded_origins.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr const char* host_depfile = "host.d";

// NVIDIA's tools do not all notice a failed write, and a cut file must not be cached.
void check_disk_is_not_full(const fs::path& folder) {
  constexpr uint64_t margin = 1 << 20;
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  const uint64_t usable = geteuid() == 0 ? space.free : space.available;
  if (!error && space.capacity > 0 && usable < margin) throw_write_error(folder, ENOSPC);
}

}  // namespace

uint64_t microseconds_now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

void StageResult::add_time_of(const StageResult& earlier) {
  if (earlier.started != 0) started = earlier.started;
  cpu_seconds += earlier.cpu_seconds;
  cached = cached && earlier.cached;
}

Workbench::Workbench(const CompileJob& job, const toolkit::NvccCommand& command,
                     const toolkit::StagePlan& plan, const Toolset& tools, const Site& site,
                     Budget& budget, Sccache& sccache, FileTime started)
    : job_(job),
      command_(command),
      plan_(plan),
      tools_(tools),
      site_(site),
      budget_(budget),
      sccache_(sccache),
      started_(started) {}

void Workbench::write(const std::string& file, std::string_view bytes) {
  write_file(scratch_ / file, bytes, AtomicFile::Durability::quick);
  note_contents(file, bytes);
}

void Workbench::note_contents(const std::string& file, std::string_view bytes) {
  const Digest digest = digest_of(bytes);
  const std::scoped_lock lock(mutex_);
  digests_[file] = digest;
}

void Workbench::publish(const toolkit::Stage& stage, const StageResult& result) {
  // Megabytes, and in place already.
  if (stage.tool == toolkit::Tool::preprocessor) {
    note_contents(stage.outputs[0], *result.outputs[0]);
    return;
  }
  for (size_t i = 0; i < result.outputs.size(); ++i)
    if (result.outputs[i] && plan_.is_consumed(stage.outputs[i]))
      write(stage.outputs[i], *result.outputs[i]);
}

std::string Workbench::without_scratch_path(std::string_view text) const {
  return replace_all(text, (scratch_ / "").native(), toolkit::scratch_placeholder);
}

Invocation Workbench::invocation_of(const toolkit::Stage& stage) const {
  const std::string scratch = scratch_ / "";
  Invocation invocation{{}, plan_.environment, job_.directory};
  invocation.environment["TMPDIR"] = scratch_.path();
  for (const std::string& argument : stage.arguments)
    invocation.arguments.push_back(replace_all(argument, toolkit::scratch_placeholder, scratch));
  if (stage.tool != toolkit::Tool::host_compiler) return invocation;
  Arguments added{"-fdebug-prefix-map=" + scratch + '=' +
                  std::string(toolkit::scratch_placeholder)};
  if (!tools_.wrapped.contains(stage.tool)) append(added, {"-MD", "-MF", scratch + host_depfile});
  // A wrapper may expect `-o FILE` at the end, where nvcc puts it.
  toolkit::Stage host{.arguments = std::move(invocation.arguments)};
  host.arguments.insert(host.source_argument(), added.begin(), added.end());
  invocation.arguments = std::move(host.arguments);
  return invocation;
}

Outcome Workbench::run_program(const toolkit::Stage& stage) {
  if (tools_.wrapped.contains(stage.tool)) return run(invocation_of(stage));
  Sccache::Attempt attempt = sccache_.run({stage, job_, plan_.environment, command_.surroundings,
                                           tools_.digests.at(stage.tool), scratch_.path()});
  if (attempt.success) return std::move(*attempt.success);
  Outcome outcome = run(invocation_of(stage));
  if (outcome.ok() && !attempt.complaint.empty()) sccache_.give_up(attempt.complaint);
  return outcome;
}

StageResult Workbench::execute(const toolkit::Stage& stage) {
  StageResult result;
  Outcome outcome;
  {
    const Budget::Lease lease(budget_);
    result.started = microseconds_now();
    outcome = run_program(stage);
  }
  check_disk_is_not_full(scratch_.path());
  // nvcc has words of its own for this.
  if (outcome.status > 128 && outcome.status <= 128 + 64)
    throw toolkit::NotUnderstood("a tool was killed");
  result.status = outcome.status;
  result.out = without_scratch_path(outcome.out);
  result.err = without_scratch_path(outcome.err);
  result.cpu_seconds = outcome.cpu_seconds;
  if (!result.ok()) return result;

  for (const std::string& file : stage.outputs) {
    std::optional<std::string> bytes = try_read_file(scratch_ / file);
    if (!bytes && plan_.is_consumed(file))
      throw toolkit::NotUnderstood("unknown pipeline: a missing output");
    if (bytes && file == stage.file_of(toolkit::StageOption::stub_file))
      bytes = without_scratch_path(*bytes);
    if (bytes && stage.tool == toolkit::Tool::cicc &&
        file == stage.file_of(toolkit::StageOption::output) &&
        !stage.has(toolkit::StageOption::tile_only))
      bytes = relocate_ptx(std::move(*bytes), job_);
    result.outputs.push_back(std::move(bytes));
  }
  if (stage.tool == toolkit::Tool::host_compiler && !tools_.wrapped.contains(stage.tool)) {
    result.headers = toolkit::read_depfile(read(host_depfile));
    std::erase_if(result.headers,
                  [&](auto& path) { return path.starts_with(scratch_.path().native()); });
  }
  return result;
}

Hasher Workbench::start_key(toolkit::Tool tool) const {
  Hasher hasher;
  hasher.add("stage 3").add(tools_.digests.at(tool)).add(command_.surroundings);
  return hasher;
}

Digest Workbench::exact_key(const toolkit::Stage& stage) {
  Hasher hasher = start_key(stage.tool);
  // nvcc renames a cubin when a target is added, and the name does not reach the bytes.
  toolkit::Stage unnamed = stage;
  unnamed.set_value(toolkit::StageOption::output, "");
  hasher.add(Arguments(unnamed.arguments.begin() + 1, unnamed.arguments.end()));
  if (stage.tool == toolkit::Tool::host_compiler ||
      (stage.tool == toolkit::Tool::cicc &&
       (toolkit::records_lines(stage) || toolkit::writes_tile_ir(stage))))
    hasher.add(job_.directory.native())
        .add(environment_variable("PWD").value_or(""))
        .add(job_.root.native());
  if (stage.tool == toolkit::Tool::ptxas) {
    const std::string ptx = read(stage.inputs[0]);
    for (const std::string& file : files_dated_by_ptxas(ptx)) {
      const Stamp stamp = stamp_of((job_.directory / file).c_str()).value_or(Stamp());
      hasher.add(stamp.size).add(stamp.modified);
    }
  }
  const std::scoped_lock lock(mutex_);
  for (const std::string& file : stage.inputs) hasher.add(digests_.at(file));
  return hasher.finish();
}

std::optional<StageResult> Workbench::recall(const Digest& key) {
  const auto entry = site_.store.get(key);
  if (!entry) return std::nullopt;
  RecordReader record(*entry);
  StageResult result{.cached = true};
  if (const std::string_view snapshot = record.view(); !snapshot.empty()) {
    auto reads = check_snapshot(snapshot, site_);
    if (!reads) return std::nullopt;
    result.headers = std::move(reads->sources);
  }
  result.out = record.text();
  result.err = record.text();
  while (!record.done())
    result.outputs.push_back(record.number() != 0 ? std::optional(record.text()) : std::nullopt);
  return result;
}

void Workbench::remember(const Digest& key, const StageResult& result) {
  if (!result.ok() || tools_.changed_since(started_)) return;
  std::optional<std::string> snapshot = "";
  if (!result.headers.empty()) {
    // The host compiler quotes the user's source in a warning, and no key covers that text.
    if (!result.err.empty()) return;
    snapshot = take_snapshot(tools_.reads_of(result.headers), started_, site_);
    if (!snapshot) return;
  }
  RecordWriter record;
  record.add(*snapshot).add(result.out).add(result.err);
  for (const auto& output : result.outputs) {
    record.add(output ? 1 : 0);
    if (output) record.add(*output);
  }
  site_.store.put(key, record.bytes());
}

StageResult Workbench::run_cached(const toolkit::Stage& stage) {
  if (tools_.wrapped.contains(stage.tool)) return execute(stage);
  const Digest key = exact_key(stage);
  if (auto recalled = recall(key)) return std::move(*recalled);
  StageResult result = execute(stage);
  // ptxas may have seen a later time of a source than the key holds.
  if (stage.tool != toolkit::Tool::ptxas || exact_key(stage) == key) remember(key, result);
  return result;
}

}  // namespace cubinet::compile
