#include "compile/sliced_target.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;

// Only ptxas would say that its definition was left out.
bool calls_undefined_function(std::string_view ptx) {
  return std::ranges::any_of(lines(ptx), [](std::string_view line) {
    if (!line.starts_with(".extern .func")) return false;
    const std::string_view name = split(line, " \t").back();
    return !name.starts_with("__") && !is_one_of(name, {"vprintf", "malloc", "free"});
  });
}

class SlicedTarget {
 public:
  SlicedTarget(const Stage& cicc, const Graph& graph, const Witness& witness,
               const Compilation& compilation)
      : cicc_(cicc), graph_(graph), witness_(witness), compilation_(compilation) {}

  // Throws CannotSlice with the reason that there is no result.
  ActionResult compile(Breadth breadth) {
    was_tried_ = false;
    refuse_for(witness_.objection_to(breadth));
    was_tried_ = true;
    const Slice& slice = witness_.slice_of(graph_.get(source_of(cicc_)), breadth);
    if (breadth == Breadth::narrow && slice.interface != witness_.own_slice(breadth).interface)
      throw CannotSlice("host code differs between targets");
    const Witness::Trial& trial = witness_.trial(breadth, graph_);
    refuse_for(trial.refusal);
    const FrontEndRun run(cicc_, graph_, compilation_, &slice);
    if (!run.order) throw CannotSlice("the target's slice does not compile");
    if (!std::ranges::includes(trial.messages, messages_in(run.result))) {
      is_hopeless_ = true;
      throw CannotSlice("the target has warnings of its own");
    }
    std::optional<ActionResult> result = run.optimise(cicc_, compilation_);
    is_hopeless_ = !result;
    if (!result) throw CannotSlice("the optimiser has messages");
    // The witness has shown those of the front end.
    result->out.erase(0, run.result.out.size());
    result->err.erase(0, run.result.err.size());

    File& ptx = result->outputs[cicc_.output_index(toolkit::StageOption::output)];
    if (calls_undefined_function(ptx->bytes)) throw CannotSlice("a function is not defined");
    try {
      ptx = make_file(run.order->restore(ptx->bytes, *trial.order, witness_.order()));
    } catch (const CannotSplice& reason) {
      throw CannotSlice(reason.what());
    }
    return std::move(*result);
  }

  bool was_tried() const { return was_tried_; }
  // Whether a wider slice would end in the same way.
  bool is_hopeless() const { return is_hopeless_; }

 private:
  static void refuse_for(const std::string& reason) {
    if (!reason.empty()) throw CannotSlice(reason);
  }

  const Stage& cicc_;
  const Graph& graph_;
  const Witness& witness_;
  const Compilation& compilation_;
  bool was_tried_ = false;
  bool is_hopeless_ = false;
};

}  // namespace

std::optional<ActionResult> compile_from_slice(const Step& step, Graph& graph,
                                               const Witness& witness,
                                               const Compilation& compilation) {
  const auto report = [&](const std::string& what) {
    count_in_fast_mode(compilation, what);
    compilation.trace({}, "slice", step.stage.target, what);
  };
  const Stage& cicc = step.stage;
  const bool has_halves =
      obstacle_to_halves(compilation.action_for(cicc, graph), cicc, compilation).empty();
  std::string reason = has_halves ? witness.silence() : "cicc does not run in halves";
  if (reason.empty()) {
    SlicedTarget target(cicc, graph, witness, compilation);
    for (const Breadth breadth : {Breadth::narrow, Breadth::wide}) {
      try {
        ActionResult result = target.compile(breadth);
        if (breadth == Breadth::wide) report("slice widened: " + reason);
        count_in_fast_mode(compilation, "run on pruned text");
        return result;
      } catch (const CannotSlice& refusal) {
        // The narrow slice's reason says more than that a wide one would be too large.
        if (reason.empty() || target.was_tried()) reason = refusal.what();
      }
      if (target.is_hopeless()) break;
    }
  }
  report("not pruned: " + reason);
  // Like the witness, it then needs no run after a comment. After an error that is of no use.
  if (has_halves && witness.has_compiled())
    if (const FrontEndRun run(cicc, graph, compilation); run.bitcode)
      if (std::optional<ActionResult> result = run.optimise(cicc, compilation)) return result;
  graph.add(step.plain());
  return std::nullopt;
}

}  // namespace cubinet::compile
