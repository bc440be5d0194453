// What the launcher reads of nvcc: a command line, its plan, line markers, macros and depfiles.
#include <algorithm>
#include <set>

#include "compile/headers/header_replay.h"
#include "compile/relocation.h"
#include "fuzz/entry_points.h"
#include "fuzz/sealing.h"
#include "toolkit/depfile.h"
#include "toolkit/preprocessed.h"
#include "toolkit/recorded_origins.h"
#include "toolkit/shell_words.h"

namespace cubinet::fuzz {
namespace {

void round_trip_words(const Arguments& words) {
  require(toolkit::split_shell_words(shell_quote(words), false) == words,
          "quoted words split back");

  // Make has no way to spell some names with these in them.
  Arguments names = words;
  std::erase_if(names, [](const std::string& name) {
    return name.empty() || name.find_first_of("\\\n") != std::string::npos;
  });
  require(toolkit::read_depfile(toolkit::make_depfile("out", names)) == names,
          "a depfile reads back as written");
}

// The reader opens response files, and must get only the one in PLAN_FOLDER.
bool may_read_other_files(const Arguments& words) {
  const std::string line = join(words, " ");
  return (contains(line, "-optf") || contains(line, "-options-file")) && contains(line, "/");
}

void require_ordered(const toolkit::StagePlan& plan) {
  std::set<std::string> made;
  for (const toolkit::Stage& stage : plan.stages) {
    for (const std::string& input : stage.inputs)
      require(made.contains(input), "a stage reads only what an earlier one wrote");
    made.insert(stage.outputs.begin(), stage.outputs.end());
  }
  require(made.contains(plan.product), "some stage writes the product");
}

bool read_plan(std::string_view line, std::string_view dryrun) {
  const bool literal = line.size() % 2 == 0;
  compile::CompileJob job{
      {{}, toolkit::split_shell_words(line, literal), PLAN_FOLDER, {}, literal}};
  round_trip_words(job.arguments);
  if (may_read_other_files(job.arguments)) return false;

  toolkit::StagePlan plan = toolkit::read_stage_plan(
      dryrun, job, toolkit::read_nvcc_command(job.arguments, job.directory));
  require_ordered(plan);
  job.root = job.directory;
  job.module_id = "id";
  compile::relocate_plan(plan, job);
  toolkit::records_paths(plan, job.root);
  toolkit::records_times(plan, job.root);
  return true;
}

// A source, a form feed, and what `-dD` gave for it.
bool replay_headers(std::string_view input) {
  const size_t split = input.find('\f');
  if (split == std::string_view::npos) return false;
  const Exact text(input.substr(0, split));
  const auto source = compile::read_source_text(text.view());
  const auto dump =
      source ? compile::read_macro_dump(input.substr(split + 1), *source, {}) : std::nullopt;
  const auto replay = dump ? compile::replay_input(dump->recording, *source) : std::nullopt;
  return replay && compile::splice_headers(*replay, dump->recording, *source);
}

}  // namespace

bool plan(std::string_view input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  const std::string_view rest = input.substr(std::min(line.size() + 1, input.size()));
  compile::files_dated_by_ptxas(input);
  compile::relocate_ptx(std::string(input), {.root = "/top"});
  if (replay_headers(input)) return true;
  const bool is_depfile = !toolkit::read_depfile(input).empty();
  const bool is_preprocessed = !toolkit::examine_preprocessed(input, "/top").includes.empty();
  return unless<toolkit::NotUnderstood>([&] { return read_plan(line, rest); })
      .value_or(!contains(rest, "#$ ") && (is_depfile || is_preprocessed));
}

}  // namespace cubinet::fuzz
