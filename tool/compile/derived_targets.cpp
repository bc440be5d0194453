#include "compile/derived_targets.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;

std::map<std::string, std::string> macros_of(const Stage& stage) {
  std::map<std::string, std::string> macros;
  for (const toolkit::StageArgument& argument : stage.parse()) {
    if (argument.option != StageOption::define) continue;
    const size_t equals = argument.value.find('=');
    macros[std::string(argument.value.substr(0, equals))] =
        equals == std::string_view::npos ? "1" : argument.value.substr(equals + 1);
  }
  return macros;
}

// Zero for the host's pass.
int architecture_of(const Step* step) {
  return number_at_start(macros_of(step->stage)["__CUDA_ARCH__"]).value_or(0);
}

Arguments options_without_macros(Stage stage) {
  stage.remove(StageOption::define);
  return stage.options_without_files();
}

TargetMacros differences_among(const std::vector<const Step*>& steps) {
  std::map<std::string, std::pair<size_t, std::set<std::string>>> all;  // how often, and as what
  for (const Step* step : steps)
    for (const auto& [name, value] : macros_of(step->stage)) {
      ++all[name].first;
      all[name].second.insert(value);
    }
  TargetMacros macros;
  for (const auto& [name, uses] : all) {
    if (uses.first < steps.size())
      macros.in_presence.insert(name);
    else if (uses.second.size() > 1)
      macros.in_value[name] = uses.second;
  }
  return macros;
}

}  // namespace

Action preprocessing_of(std::string text, Stage stage, const Compilation& compilation) {
  const std::string name = "replay." + stage.outputs[0];
  *stage.source_argument() = std::string(toolkit::scratch_placeholder) + name;
  stage.remove(StageOption::forced_include);
  Action action = compilation.bare_action_for(stage);
  action.keep = Action::Keep::nothing;
  action.inputs = {{name, make_file(std::move(text), Digest())}};
  return action;
}

Stage dumping_macros(Stage stage) {
  stage.arguments.insert(stage.source_argument(), "-dD");
  return stage;
}

DerivedTargets::DerivedTargets(const std::vector<Step*>& preprocessors,
                               const Compilation& compilation)
    : compilation_(compilation) {
  const Step* leader = *std::ranges::max_element(preprocessors, {}, architecture_of);
  leader_ = leader->line;
  std::vector<const Step*> group{leader};
  for (const Step* step : preprocessors) {
    if (step == leader || architecture_of(step) == 0 ||
        options_without_macros(step->stage) != options_without_macros(leader->stage))
      continue;
    followers_.insert(step->line);
    group.push_back(step);
  }
  macros_ = differences_among(group);
}

File DerivedTargets::run_skeleton(const Stage& stage) const {
  const ActionResult result =
      compilation_.run(preprocessing_of(skeleton_->input(), dumping_macros(stage), compilation_));
  if (!result.is_clean() || !result.outputs[0]) throw CannotDerive("for nvcc's messages");
  return result.outputs[0];
}

std::string DerivedTargets::lead(const Stage& stage, File dump) try {
  dump_ = std::move(dump);
  const Stopwatch stopwatch;
  skeleton_.emplace(dump_->bytes, compilation_.job.directory, macros_);
  skeleton_->confirm(run_skeleton(stage)->bytes);
  compilation_.trace(stopwatch, "skeleton", stage.target);
  return Hasher().add(dump_->digest).add(digest_of(skeleton_->input())).finish().hex();
} catch (const CannotDerive& reason) {
  skeleton_.reset();
  count_in_fast_mode(compilation_, std::string("preprocessed in full: ") + reason.what(),
                     followers_.size());
  return {};
}

std::optional<std::string> DerivedTargets::follow(const Stage& stage) const try {
  if (!skeleton_) return std::nullopt;
  std::string dump = skeleton_->splice(run_skeleton(stage)->bytes);
  count_in_fast_mode(compilation_, "preprocessed from another target");
  return dump;
} catch (const CannotDerive& reason) {
  count_in_fast_mode(compilation_, std::string("preprocessed in full: ") + reason.what());
  return std::nullopt;
}

}  // namespace cubinet::compile
