#include "compile/host_code.h"

#include <algorithm>

#include "compile/cache/record.h"
#include "compile/fast_mode.h"
#include "compile/slice/moved_lines.h"
#include "compile/slice/slice.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;

// What a later compile must know of the source that an entry was made from.
std::string encode_view(const HostView& view) {
  RecordWriter record;
  record.add(view.bodies.size());
  for (const HostView::Body& body : view.bodies) record.add(body.text);
  record.add(view.numbers.size());
  for (const HostView::Number& number : view.numbers) record.add(number.value);
  for (const uint32_t line : view.lines) record.add(line);
  return record.bytes();
}

HostView decode_view(std::string_view bytes) {
  RecordReader record(bytes);
  HostView view;
  for (uint64_t count = record.number(); count > 0; --count)
    view.bodies.push_back({record.digest()});
  for (uint64_t count = record.number(); count > 0; --count)
    view.numbers.push_back({.value = static_cast<uint32_t>(record.number())});
  while (!record.done()) view.lines.push_back(static_cast<uint32_t>(record.number()));
  return view;
}

class HostCode {
 public:
  // Throws CannotSlice.
  HostCode(const Stage& stage, const Graph& graph, const Compilation& compilation)
      : stage_(stage),
        graph_(graph),
        compilation_(compilation),
        source_(graph.get(source_of(stage))),
        entry_(compilation.action_for(stage, graph)) {
    const Stopwatch stopwatch;
    view_ = host_view_of(outline_.emplace(source_->bytes));
    compilation.trace(stopwatch, "slice", stage.target);
    entry_.replace_input(source_of(stage), make_file("", view_.digest));
    entry_.facts.emplace_back("without device code", "");
  }

  std::optional<ActionResult> recall() const {
    std::optional<ActionResult> result = compilation_.executor.find(entry_);
    if (!result) return std::nullopt;
    const HostView old = decode_view(result->outputs.back()->bytes);
    result->outputs.pop_back();
    File& code = result->outputs[stage_.output_index(StageOption::host_code_file)];
    std::optional<std::string> moved = move_lines(code->bytes, old, view_);
    if (!moved || !edited_bodies_pass(old)) return std::nullopt;
    code = make_file(std::move(*moved));
    count_in_fast_mode(compilation_, "host code reused");
    return result;
  }

  ActionResult run() const {
    Action action = compilation_.action_for(stage_, graph_);
    // Only a result with messages needs an entry of the ordinary kind.
    action.review = [](const ActionResult& result) { return !result.is_clean(); };
    const ActionResult result = compilation_.run(action);
    if (!result.is_clean() || std::ranges::count(result.outputs, nullptr) > 0) return result;
    ActionResult entry = result;
    entry.outputs.push_back(make_file(encode_view(view_)));
    compilation_.executor.remember(entry_, entry);
    return result;
  }

 private:
  // cudafe++ instantiates no device function, so it needs no host code to say what it would.
  bool edited_bodies_pass(const HostView& old) const {
    if (old.bodies.size() != view_.bodies.size()) return false;
    std::set<uint32_t> edited;
    for (size_t i = 0; i < old.bodies.size(); ++i)
      if (old.bodies[i].text != view_.bodies[i].text) edited.insert(view_.bodies[i].token);
    if (edited.empty()) return true;

    Stage check = stage_;
    check.rename(source_of(stage_), "slice.ii");
    check.remove(StageOption::warnings_as_errors);
    // These are about host functions without their bodies. The witness raises any that are real.
    check.arguments.insert(check.arguments.begin() + 1, "--diag_suppress=114,821,1301");
    Action action = compilation_.action_for(check, graph_);
    action.replace_input("slice.ii", make_file(slice_around(*outline_, edited)));
    action.keep = Action::Keep::nothing;
    return compilation_.run(action).is_clean();
  }

  const Stage& stage_;
  const Graph& graph_;
  const Compilation& compilation_;
  const File source_;
  std::optional<Outline> outline_;  // these two view `source_`
  HostView view_;
  Action entry_;  // never run
};

}  // namespace

std::optional<ActionResult> write_host_code(const Step& step, Graph& graph,
                                            const Compilation& compilation) try {
  const HostCode host_code(step.stage, graph, compilation);
  if (std::optional<ActionResult> result = host_code.recall()) return result;
  return host_code.run();
} catch (const CannotSlice&) {
  graph.add(step.plain());
  return std::nullopt;
}

}  // namespace cubinet::compile
