#include "compile/narrowing.h"

#include <algorithm>

namespace cubinet::compile {
namespace {

void leave_out_of_fatbin(const Target& target, toolkit::StagePlan& plan) {
  const toolkit::Tool tool =
      target.kind == ImageKind::cubin ? toolkit::Tool::ptxas : toolkit::Tool::cicc;
  const auto maker = std::ranges::find_if(plan.stages, [&](const toolkit::Stage& stage) {
    return stage.tool == tool && stage.target == to_string(target) &&
           !stage.file_of(toolkit::StageOption::output).empty();
  });
  toolkit::Stage& packer = plan.stages.back();
  if (maker != plan.stages.end() && packer.tool == toolkit::Tool::fatbinary) {
    const std::string ending = maker->value_of(toolkit::StageOption::output);
    std::erase(packer.inputs, maker->file_of(toolkit::StageOption::output));
    if (std::erase_if(packer.arguments, [&](auto& text) { return text.ends_with(ending); }) == 1)
      return;
  }
  throw toolkit::NotUnderstood("unknown pipeline: no image for a target");
}

}  // namespace

void leave_out(toolkit::StagePlan& plan, const std::vector<Target>& targets) {
  if (targets.empty()) return;
  for (const Target& target : targets) leave_out_of_fatbin(target, plan);
  // A stage that has no output only checks PTX, which `build` assembles anyway.
  const auto is_consumed = [&](const std::string& file) { return plan.is_consumed(file); };
  for (auto stage = plan.stages.end(); stage != plan.stages.begin();)
    if (std::ranges::none_of((--stage)->outputs, is_consumed)) stage = plan.stages.erase(stage);
  if (std::ranges::count(plan.stages, toolkit::Tool::cicc, &toolkit::Stage::tool) == 0)
    throw toolkit::NotUnderstood("unknown pipeline: no target is left");
}

}  // namespace cubinet::compile
