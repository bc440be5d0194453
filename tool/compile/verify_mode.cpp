#include "compile/verify_mode.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "compile/codes.h"
#include "compile/fast_mode.h"
#include "compile/kernels/differences.h"
#include "compile/relocation.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;
using toolkit::Tool;

constexpr char trial_prefix[] = "fast.";

bool assembles(const Stage& stage, const std::string& file) {
  return stage.tool == Tool::ptxas && stage.inputs == std::vector{file} &&
         stage.outputs.size() == 1;
}

// Holds the trial of one stage of cicc or cudafe++ against the stage.
struct Comparison {
  const Compilation& compilation;
  Stage own;

  // Both versions of each of the stage's outputs.
  static void wait_for(const Stage& stage, Step& step) {
    for (const std::string& file : stage.outputs)
      append(step.stage.inputs, {file, trial_prefix + file});
  }

  static std::string_view bytes_of(const Graph& graph, const std::string& name) {
    const File file = graph.get(name);
    return file ? std::string_view(file->bytes) : "";
  }

  static bool is_same(const Graph& graph, const std::string& file) {
    return bytes_of(graph, file) == bytes_of(graph, trial_prefix + file);
  }

  void judge(const Graph& graph) const {
    const std::string code = own.file_of(StageOption::output);
    if (!graph.get(trial_prefix + code)) report({"it compiles only in exact mode"});
    Differences differences;
    // Backwards, so that the code comes before the stubs. The same PTX may be spliced wrongly.
    for (const std::string& file : std::views::reverse(own.outputs))
      if (file == code || !is_same(graph, file)) compare_as_used(file, graph, differences);
    if (!differences.empty()) report(std::move(differences));
    count_in_fast_mode(compilation, is_same(graph, code)
                                        ? "verified: the same PTX"
                                        : "verified: the same machine code from other PTX");
  }

  void judge_host_code(const Graph& graph) const {
    const std::string file = own.file_of(StageOption::host_code_file);
    if (!graph.get(trial_prefix + file)) report({"it compiles only in exact mode"});
    Differences differences =
        compare_host_code(bytes_of(graph, file), bytes_of(graph, trial_prefix + file));
    if (!differences.empty()) report(std::move(differences));
  }

  void compare_as_used(const std::string& file, const Graph& graph, Differences& all) const {
    const auto compare = [&](auto how, const std::string& name, const std::string& target) {
      if (is_same(graph, name)) return;
      for (const std::string& difference :
           how(bytes_of(graph, name), bytes_of(graph, trial_prefix + name)))
        all.push_back(difference + " for " + target);
    };
    if (file == own.file_of(StageOption::stub_file)) {
      if (compilation.plan.is_consumed(file)) compare(compare_launch_stubs, file, own.target);
      return;
    }
    bool is_shipped = file == compilation.plan.product;
    for (const Stage& reader : compilation.plan.stages) {
      if (!assembles(reader, file))
        is_shipped = is_shipped || std::ranges::count(reader.inputs, file) > 0;
      else if (graph.get(trial_prefix + reader.outputs[0]))
        compare(compare_images, reader.outputs[0], reader.target);
      else
        all.push_back("the PTX assembles only in exact mode for " + reader.target);
    }
    if (is_shipped) compare(compare_images, file, own.target);
  }

  [[noreturn]] void report(Differences differences) const {
    constexpr size_t most_notes = 10;
    count_in_fast_mode(compilation, "verified: different");
    differences.resize(std::min(differences.size(), most_notes));
    throw as_finding(
        {.code = code::modes_differ,
         .problem = fmt::format("fast mode miscompiles `{}`: {}",
                                own.value_of(StageOption::source_name), differences[0]),
         .notes = {differences.begin() + 1, differences.end()},
         .helps = {"use `exact` mode for this file, and please report it"}});
  }
};

}  // namespace

void rewrite_for_verify_mode(std::vector<Step>& steps, const Compilation& compilation) {
  std::vector<Step> trials = steps;
  // Two runs may choose different ids, so the trials use nvcc's.
  if (compilation.plan.is_consumed(compilation.plan.module_id_file()))
    for (Step& trial : trials) take_module_id_as_input(trial.stage);
  rewrite_for_fast_mode(trials, compilation);
  std::set<std::string> tried;  // the files that have a second version
  for (Step& trial : trials) {
    const Stage stage = trial.stage;

    if (!trial.rule && stage.tool != Tool::cicc) continue;
    for (const std::string& file : stage.inputs)
      if (tried.contains(file)) trial.stage.rename(file, trial_prefix + file);
    tried.insert(stage.outputs.begin(), stage.outputs.end());
    trial.prefix = trial_prefix;
    steps.push_back(trial);
    if (stage.tool != Tool::cicc && stage.tool != Tool::front_end) continue;

    Step judgement{.stage = {.tool = Tool::cicc}, .line = trial.line, .accepts_null_inputs = true};
    Comparison::wait_for(stage, judgement);
    for (const Stage& reader : compilation.plan.stages)
      if (assembles(reader, stage.file_of(StageOption::output)))
        Comparison::wait_for(reader, judgement);
    judgement.rule = [comparison = Comparison{compilation, stage}](const Step&, Graph& graph) {
      if (comparison.own.tool == Tool::cicc)
        comparison.judge(graph);
      else
        comparison.judge_host_code(graph);
      return std::nullopt;
    };
    steps.push_back(std::move(judgement));
  }
}

}  // namespace cubinet::compile
