#include "compile/cicc.h"

#include <algorithm>
#include <ctime>

#include "compile/counters.h"
#include "toolkit/host_flags.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// Why the stage must see the whole source, or empty.
std::string obstacle_in(const toolkit::Stage& cicc) {
  if (toolkit::is_device_debug(cicc)) return "device debug information";
  if (cicc.has(toolkit::StageOption::relocatable) || cicc.has(toolkit::StageOption::lto_file))
    return "relocatable code";
  if (cicc.has(toolkit::StageOption::enable_tile)) return "tile code";
  if (cicc.has(toolkit::StageOption::keeps_unused_functions)) return "unused functions are kept";
  if (cicc.has(toolkit::StageOption::makes_module_id)) return "it makes the module id";
  // cicc alone warns of host code, and would not see what is dropped.
  if (cicc.has(toolkit::StageOption::warnings_as_errors)) return "warnings are errors";
  return {};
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
bool shows_effects_of_pruning(std::string_view ptx) {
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

// Stands in the cache for a pruned text that is not worth trying again.
StageResult rejection() { return {.err = "rejected"}; }

}  // namespace

FastCicc::FastCicc(Workbench& workbench) : workbench_(workbench) {
  for (const toolkit::Stage& stage : workbench.plan().stages)
    if (stage.tool == toolkit::Tool::cicc) units_[&stage].stage = &stage;
}

void FastCicc::count(std::string_view what) const {
  workbench_.store().count(std::string(counter::fast_mode).append(what));
}

bool FastCicc::prunes_output_of(const toolkit::Stage& preprocessor) const {
  return std::ranges::all_of(workbench_.plan().stages, [&](const toolkit::Stage& stage) {
    return std::ranges::count(stage.inputs, preprocessor.outputs[0]) == 0 ||
           (stage.tool == toolkit::Tool::cicc && obstacle_in(stage).empty());
  });
}

void FastCicc::add_source(const toolkit::Stage& preprocessor, std::string_view text) {
  for (auto& [stage, unit] : units_) {
    if (std::ranges::count(stage->inputs, preprocessor.outputs[0]) == 0) continue;
    unit.source = unit.whole_source = preprocessor.outputs[0];
    unit.whole_because = obstacle_in(*stage);
    if (!unit.whole_because.empty()) continue;
    // The stage's own input is then exact mode's, and this text may be from replayed headers.
    if (workbench_.job().mode == Mode::verify) {
      unit.whole_source = "whole." + unit.source;
      workbench_.write(unit.whole_source, text);
    }
    const double started = thread_seconds();
    try {
      unit.pruned = slice_source(text, toolkit_folder_in(text));
    } catch (const CannotSlice& reason) {
      unit.whole_because = reason.what();
    }
    unit.prune_seconds = thread_seconds() - started;
  }
}

StageResult FastCicc::run(const toolkit::Stage& cicc) {
  const Unit& unit = units_.at(&cicc);
  if (!unit.pruned) {
    count("not pruned: " + unit.whole_because);
    return whole_result(unit);
  }
  StageResult result = pruned_result(unit);
  result.cpu_seconds += unit.prune_seconds;
  if (result.is_clean()) return result;
  count("redone unpruned, for nvcc's messages");
  StageResult whole = whole_result(unit);
  whole.add_time_of(result);
  return whole;
}

StageResult FastCicc::whole_result(const Unit& unit) {
  toolkit::Stage stage = *unit.stage;
  stage.rename(unit.source, unit.whole_source);
  return workbench_.run_cached(stage);
}

// The launch stubs name source lines, which reach the host's debug information.
bool FastCicc::depends_on_positions(const Unit& unit) const {
  const toolkit::StagePlan& plan = workbench_.plan();
  const auto host =
      std::ranges::find(plan.stages, toolkit::Tool::host_compiler, &toolkit::Stage::tool);
  return unit.pruned->asks_position || toolkit::records_lines(*unit.stage) ||
         (plan.is_consumed(unit.stage->file_of(toolkit::StageOption::stub_file)) &&
          host != plan.stages.end() &&
          std::ranges::any_of(host->arguments, toolkit::host_flag_records_paths));
}

Digest FastCicc::key_of(const Unit& unit) const {
  Hasher key = workbench_.start_key(toolkit::Tool::cicc);
  // nvcc renames its files when a target is added, and their names do not reach the code.
  key.add("pruned 2")
      .add(CUBINET_VERSION)
      .add(unit.stage->options_without_files())
      .add(unit.stage->value_of(toolkit::StageOption::fatbin_header));
  if (!depends_on_positions(unit)) return key.add(unit.pruned->tokens).finish();
  const CompileJob& job = workbench_.job();
  key.add(digest_of(unit.pruned->text)).add(job.directory.native()).add(job.root.native());
  return key.finish();
}

StageResult FastCicc::pruned_result(const Unit& unit) {
  // The module id changes with the folder and with host code, but seldom reaches the output.
  const std::string module_id =
      workbench_.read(unit.stage->file_of(toolkit::StageOption::module_id_file));
  const Digest key = key_of(unit);
  const Digest key_with_id = Hasher().add(key).add(module_id).finish();
  for (const Digest& candidate : {key, key_with_id})
    if (auto recalled = workbench_.recall(candidate)) return std::move(*recalled);

  count("run on pruned text");
  StageResult result = compile_pruned(unit);
  const bool names_module = std::ranges::any_of(
      result.outputs, [&](const auto& output) { return output && search(*output, module_id); });
  workbench_.remember(names_module ? key_with_id : key, result.is_clean() ? result : rejection());
  return result;
}

StageResult FastCicc::compile_pruned(const Unit& unit) {
  toolkit::Stage stage = *unit.stage;
  workbench_.write("pruned." + unit.source, unit.pruned->text);
  stage.rename(unit.source, "pruned." + unit.source);
  // A run that is rejected must leave nothing where the real one will write.
  for (const std::string& output : unit.stage->outputs) stage.rename(output, "pruned." + output);

  StageResult result = workbench_.execute(stage);
  if (!result.ok()) return result;
  const auto& ptx = result.outputs[stage.output_index(toolkit::StageOption::output)];
  if (!ptx || !result.outputs[stage.output_index(toolkit::StageOption::stub_file)] ||
      (!unit.pruned->is_whole && shows_effects_of_pruning(*ptx)))
    return rejection();
  return result;
}

}  // namespace cubinet::compile
