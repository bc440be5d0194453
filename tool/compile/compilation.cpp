#include "compile/compilation.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "compile/host_assembly.h"
#include "compile/relocation.h"
#include "compile/source_dates.h"
#include "compile/split_cicc.h"
#include "compile/verify_mode.h"
#include "toolkit/depfile.h"
#include "toolkit/recorded_origins.h"
#include "util/append.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;
using toolkit::Tool;

// The stub names the scratch folder, and with line numbers the PTX names the checkout.
void tidy_outputs_of_cicc(const Stage& cicc, const CompileJob& job, ActionResult& result) {
  for (size_t i = 0; i < cicc.outputs.size(); ++i) {
    File& output = result.outputs[i];
    if (output && cicc.outputs[i] == cicc.file_of(StageOption::stub_file))
      output = make_file(result.scratch.to_portable(output->bytes));
    if (output && cicc.outputs[i] == cicc.file_of(StageOption::output) &&
        !cicc.has(StageOption::tile_only))
      output = make_file(relocate_ptx(output->bytes, job));
  }
}

// Its last output becomes a depfile, since the launch stubs include headers of the toolkit.
void watch_headers(Action& host_compiler, const Toolset& tools) {
  host_compiler.outputs.emplace_back("host.d");
  host_compiler.review = [&tools](ActionResult& result) {
    const File depfile = std::exchange(result.outputs.back(), nullptr);
    if (!depfile) return false;
    std::vector<std::string> headers = toolkit::read_depfile(depfile->bytes);
    std::erase_if(headers, [&](auto& path) { return result.scratch.to_portable(path) != path; });
    result.reads = tools.reads_of(std::move(headers));
    // A warning quotes the user's source, and no key covers that text.
    return result.err.empty();
  };
}

Arguments arguments_to_run(Stage stage, bool is_wrapped) {
  if (stage.tool != Tool::host_compiler) return stage.arguments;
  Arguments added{fmt::format("-fdebug-prefix-map={0}={0}", toolkit::scratch_placeholder)};
  if (!is_wrapped)
    append(added, {"-MD", "-MF", std::string(toolkit::scratch_placeholder) + "host.d"});
  // A wrapper may expect `-o FILE` at the end, where nvcc puts it.
  stage.arguments.insert(stage.source_argument(), added.begin(), added.end());
  return stage.arguments;
}

// A later toolkit may have a stage read a file that its command does not name.
bool lacks_a_scratch_file(const ActionResult& result, const toolkit::StagePlan& plan) {
  return std::ranges::any_of(plan.stages, [&](const Stage& stage) {
    return std::ranges::any_of(stage.outputs, [&](const std::string& file) {
      return std::ranges::any_of(lines(result.err), [&](std::string_view line) {
        return contains(line, file + ": No such file") || contains(line, file + "' file not found");
      });
    });
  });
}

ActionResult run_as_nvcc_would(const Compilation& compilation, const Step& step,
                               const Graph& graph) {
  const Stage& stage = step.stage;
  Action action = compilation.action_for(stage, graph);
  // What `verify` mode compares with is made as nvcc makes it.
  if (stage.tool == Tool::cicc && (compilation.job.mode != Mode::verify || !step.prefix.empty()))
    run_in_halves(action, stage, compilation);
  ActionResult result =
      stage.tool == Tool::ptxas ? run_or_redate(action, compilation) : compilation.run(action);
  if (!result.ok() && lacks_a_scratch_file(result, compilation.plan))
    throw toolkit::NotUnderstood("unknown pipeline: an input that is not named");
  for (size_t i = 0; result.ok() && i < stage.outputs.size(); ++i)
    if (!result.outputs[i] && compilation.plan.is_consumed(stage.outputs[i]))
      throw toolkit::NotUnderstood("unknown pipeline: a missing output");
  return result;
}

}  // namespace

std::shared_ptr<Graph> Compilation::make_graph(JobPool& pool, int priority) const {
  std::vector<Step> steps;
  steps.reserve(plan.stages.size());
  for (const Stage& stage : plan.stages) steps.push_back({stage, steps.size()});
  if (job.mode != Mode::verify) split_host_compile(steps, *this);
  if (job.mode == Mode::fast) rewrite_for_fast_mode(steps, *this);
  if (job.mode == Mode::verify) rewrite_for_verify_mode(steps, *this);

  auto graph =
      std::make_shared<Graph>(pool, priority, [this](const Step& step, const Graph& files) {
        return run_as_nvcc_would(*this, step, files);
      });
  for (Step& step : steps) graph->add(std::move(step));
  return graph;
}

Action Compilation::bare_action_for(const Stage& stage) const {
  Action action{.program = tools.programs.at(stage.tool),
                .source = command.source,
                .target = stage.target,
                .command = {stage.arguments, plan.environment, job.directory},
                .outputs = stage.outputs,
                .variables = command.surroundings};
  action.command.environment["TMPDIR"] = toolkit::scratch_placeholder;
  return action;
}

Action Compilation::action_for(const Stage& stage, const Graph& graph) const {
  const bool is_wrapped = tools.wrapped.contains(stage.tool);
  Action action = bare_action_for(stage);
  action.command.arguments = arguments_to_run(stage, is_wrapped);
  for (const std::string& name : stage.inputs) action.inputs.emplace_back(name, graph.get(name));

  // nvcc renames a cubin when a target is added, and only debug information has the name.
  Stage unnamed = stage;
  if (!stage.has(StageOption::device_debug)) unnamed.set_value(StageOption::output, "");
  action.keyed_arguments.emplace(unnamed.arguments.begin() + 1, unnamed.arguments.end());

  // These two take less time to run than their large outputs take to store.
  if (stage.tool == Tool::preprocessor || stage.tool == Tool::fatbinary)
    action.keep = Action::Keep::nothing;
  if (stage.tool == Tool::host_compiler && !is_wrapped) watch_headers(action, tools);
  if (stage.tool == Tool::ptxas) key_on_source_dates(action);
  if (stage.tool == Tool::host_compiler) key_on_folder(action);
  if (stage.tool == Tool::cicc) {
    if (toolkit::records_lines(stage) || toolkit::writes_tile_ir(stage)) key_on_folder(action);
    action.review = [this, stage](ActionResult& result) {
      tidy_outputs_of_cicc(stage, job, result);
      return true;
    };
  }
  if (!is_wrapped) sccache.adopt(action, stage, job.root);
  return action;
}

void Compilation::key_on_folder(Action& action) const {
  append(action.facts, {{"the working folder", job.directory},
                        {"variable `PWD`", settings().text("PWD")},
                        {"CUBINET_BASE_DIR", job.root}});
}

ActionResult Compilation::run(const Action& action) const {
  ActionResult result = executor.run(action);
  if (result.was_killed()) throw toolkit::NotUnderstood("a tool was killed");
  return result;
}

size_t Compilation::jobs_for_each(Tool tool) const {
  const auto stages = std::ranges::count_if(plan.stages, [&](const Stage& stage) {
    return stage.tool == tool && !stage.outputs.empty();
  });
  return executor.jobs() / std::max<size_t>(stages, 1);
}

void Compilation::trace(const Stopwatch& since, std::string work, std::string target,
                        std::string note) const {
  executor.add_to_trace({command.source, std::move(work), std::move(target), since.started,
                         microseconds_now(), Stopwatch::thread_seconds() - since.cpu_seconds, false,
                         std::move(note)});
}

void Compilation::count_not_split(std::string_view what) const {
  executor.store().count(std::string(counter::not_split).append(what));
}

}  // namespace cubinet::compile
