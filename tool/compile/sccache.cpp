#include "compile/sccache.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "compile/cache/record.h"
#include "compile/counters.h"
#include "compile/path_masks.h"
#include "compile/relocation.h"
#include "core/json_reader.h"
#include "toolkit/recorded_origins.h"
#include "util/append.h"
#include "util/diagnostic.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr const char* extra_key = "SCCACHE_C_CUSTOM_CACHE_BUSTER";

// The options whose files sccache stores or hashes, beside the input.
bool names_a_known_file(toolkit::StageOption option) {
  using enum toolkit::StageOption;
  return option == module_id_file || option == host_code_file || option == stub_file ||
         option == device_code_file;
}

// The others are for the host compiler, or name files that the tool's digest covers.
bool reaches_device_tools(std::string_view variable) {
  return !variable.starts_with("NVVMIR_LIBRARY_DIR=") &&
         std::ranges::any_of(
             std::array{"NVVM", "LIBNVVM", "NV_NVVM", "CUDAFE_", "PTXAS_", "OCG_", "LLVMC_"},
             [&](const char* prefix) { return variable.starts_with(prefix); });
}

struct Command {
  Arguments arguments;  // with masks in place of paths
  std::string input;
};

// sccache takes the third word from the end as the input, and silently drops any other
// word that follows no option. Returns nothing if it would misread the stage.
std::optional<Command> command_for(const toolkit::Stage& stage) {
  Command command;
  for (const toolkit::StageArgument& argument : stage.parse()) {
    if (argument.option == toolkit::StageOption::output) continue;
    for (const std::string& word : argument.words) {
      if (!word.starts_with(toolkit::scratch_placeholder)) {
        if (contains(word, toolkit::scratch_placeholder) ||
            argument.option == toolkit::StageOption::operand)
          return std::nullopt;
        command.arguments.push_back(word);
        continue;
      }
      const std::string file = word.substr(toolkit::scratch_placeholder.size());
      if (names_a_known_file(argument.option))
        command.arguments.push_back(std::string(stage_folder) + file);
      else if (command.input.empty() && std::ranges::count(stage.inputs, file) > 0)
        command.input = file;
      else
        return std::nullopt;
    }
  }
  if (command.input.empty() || stage.file_of(toolkit::StageOption::output).empty())
    return std::nullopt;
  command.arguments.insert(
      command.arguments.end(),
      {std::string(stage_folder) + command.input, "-o",
       std::string(stage_folder) + stage.file_of(toolkit::StageOption::output)});
  return command;
}

// Why the result would depend on the folder that the stage runs in; or empty.
std::string_view obstacle_in(const toolkit::Stage& stage, std::string_view input) {
  if (!can_be_masked(input)) return "its paths cannot be masked";
  if (stage.tool == toolkit::Tool::ptxas)
    return files_dated_by_ptxas(input).empty() ? "" : "ptxas records the times of sources";
  if (toolkit::is_device_debug(stage)) return "device debug information";
  if (toolkit::writes_tile_ir(stage)) return "Tile IR names the folder";
  if (stage.has(toolkit::StageOption::source_in_ptx)) return "cicc reads the sources";
  if (toolkit::records_lines(stage) && asks_for_file_names(input))
    return "code asks for its file's name";
  return {};
}

// sccache retries dead storage for most of a minute at every stage, and then succeeds.
constexpr uint64_t stall_seconds = 10;
constexpr uint64_t pause_seconds = 300;
constexpr const char* stalled =
    "its storage does not answer; cubinet tries it again five minutes after it last waited";

// Under it the store has the time of the last stall, for the launchers that come next.
Digest stall_key() { return Hasher().add("sccache stalled 1").finish(); }

uint64_t seconds_now() {
  using namespace std::chrono;
  return duration_cast<seconds>(system_clock::now().time_since_epoch()).count();
}

// The server's totals. Zero if it does not say.
struct Totals {
  uint64_t storage_errors = 0;
  uint64_t seconds_compiling = 0;
};

Totals ask_for_totals(const fs::path& program) {
  const Outcome outcome =
      run({{program, "--show-stats", "--stats-format=json"}, {}, {}, {"SCCACHE_NO_DAEMON"}});
  try {
    const JsonValue report = JsonValue::parse(outcome.out);
    const JsonValue& stats = report["stats"];
    return {stats["cache_timeouts"].u64() + stats["cache_read_errors"].u64() +
                stats["cache_write_errors"].u64(),
            stats["compiler_write_duration"]["secs"].u64()};
  } catch (const std::invalid_argument&) {
    return {};
  }
}

// Errors alone mean nothing: storage that is read-only refuses every write, but at once.
bool has_stalled(const fs::path& program, const Totals& before, uint64_t seconds) {
  if (seconds < stall_seconds) return false;
  const Totals after = ask_for_totals(program);
  return after.storage_errors > before.storage_errors &&
         before.seconds_compiling + seconds >= after.seconds_compiling + stall_seconds;
}

}  // namespace

Sccache::Sccache(Store& store) : store_(store) {
  const std::string name = environment_variable("CUBINET_SCCACHE").value_or("");
  if (name.empty()) return;
  const auto program = find_program(name);
  if (!program)
    throw Error({.code = code::usage,
                 .problem = fmt::format("CUBINET_SCCACHE is `{}`, which is not a program", name),
                 .helps = {"set it to `sccache` or its path, or unset it"}});
  program_ = *program;
}

Sccache::Attempt Sccache::run(const Request& request) {
  const toolkit::Stage& stage = request.stage;
  if (program_.empty() ||
      (stage.tool != toolkit::Tool::cicc && stage.tool != toolkit::Tool::ptxas) ||
      stage.outputs.empty() || failure())
    return {};
  if (const auto stall = store_.get(stall_key());
      stall && seconds_now() - RecordReader(*stall).number() < pause_seconds)
    return {.complaint = stalled};
  const auto count = [&](std::string_view what) {
    store_.count(std::string(counter::sccache).append(what));
  };
  const std::optional<Command> command = command_for(stage);
  const std::string input = command ? read_file(request.scratch / command->input) : "";
  const std::string_view obstacle = command ? obstacle_in(stage, input) : "unusual arguments";
  if (!obstacle.empty()) {
    count("kept local: " + std::string(obstacle));
    return {};
  }

  const TemporaryDirectory folder;
  const fs::path files = folder / stage_folder;
  const PathMasks masks(request.job, stage);
  Hasher key;
  key.add("sccache 1").add(request.tool).add(command->arguments);
  key.add(environment_variable(extra_key).value_or(""));
  for (const std::string& variable : request.surroundings)
    if (reaches_device_tools(variable)) key.add(variable);
  for (const std::string& file : stage.inputs) {
    const std::string bytes =
        file == command->input ? masks.mask(input) : read_file(request.scratch / file);
    key.add(digest_of(bytes));
    write_file(files / file, bytes, AtomicFile::Durability::quick);
  }

  // A server that this starts outlives us, so it must not hold our pipes or our TMPDIR.
  Invocation invocation{
      {program_, stage.arguments[0]}, request.environment, folder.path(), {"SCCACHE_NO_DAEMON"}};
  append(invocation.arguments, command->arguments);
  invocation.environment[extra_key] = key.finish().hex();
  // That mode would open the files that the line markers name.
  invocation.environment["SCCACHE_DIRECT"] = "false";
  Outcome outcome;
  try {
    const Totals before = ask_for_totals(program_);
    const uint64_t started = seconds_now();
    outcome = cubinet::run(invocation);
    if (has_stalled(program_, before, seconds_now() - started)) {
      store_.put(stall_key(), RecordWriter().add(seconds_now()).bytes());
      give_up(stalled);
    }
  } catch (const Error& error) {
    return {.complaint = error.diagnostics().front().problem};
  }
  // After losing its server, sccache compiles beside a tool that may still be writing.
  if (!outcome.ok() || contains('\n' + outcome.err, "\nsccache: "))
    return {.complaint = fmt::format("{}exit status {}", outcome.err, outcome.status)};

  std::vector<std::string> outputs;
  for (const std::string& file : stage.outputs) {
    std::optional<std::string> bytes = try_read_file(files / file);
    if (!bytes) return {.complaint = "an output is missing"};
    outputs.push_back(masks.unmask_output(std::move(*bytes),
                                          file == stage.file_of(toolkit::StageOption::output)));
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    write_file(request.scratch / stage.outputs[i], outputs[i], AtomicFile::Durability::quick);
  outcome.out = masks.unmask_text(outcome.out);
  outcome.err = masks.unmask_text(outcome.err);
  count(to_string(stage.tool));
  return {std::move(outcome)};
}

void Sccache::give_up(const std::string& complaint) {
  store_.count(std::string(counter::sccache) + "failed");
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = complaint;
}

std::optional<std::string> Sccache::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace cubinet::compile
