#include "compile/slice_steps.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "compile/relocation.h"
#include "compile/witness.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;

// The file that the witness's step puts in the graph, whatever the outcome.
constexpr const char* witness_signal = "the witness's signal";

// Only ptxas would say that its definition was left out.
bool calls_undefined_function(std::string_view ptx) {
  return std::ranges::any_of(lines(ptx), [](std::string_view line) {
    if (!line.starts_with(".extern .func")) return false;
    const std::string_view name = split(line, " \t").back();
    return !name.starts_with("__") && !is_one_of(name, {"vprintf", "malloc", "free"});
  });
}

// A wider slice would end in the same way.
struct NeedsWholeSource : CannotSlice {
  using CannotSlice::CannotSlice;
};

class SliceSteps : public std::enable_shared_from_this<SliceSteps> {
 public:
  SliceSteps(const std::vector<Step*>& others, const Compilation& compilation)
      : compilation_(compilation) {
    for (const Step* step : others) others_.push_back(step->stage);
  }

  // The optimiser gets a step of its own, so that the other targets need not wait for it.
  std::optional<ActionResult> testify(const Step& step, Graph& graph) {
    const Stage& cicc = step.stage;
    // In a trial, the preprocessor's outputs may be those of trials too.
    if (!step.prefix.empty() && source_of(cicc).starts_with(step.prefix))
      for (Stage& other : others_) other.rename(source_of(other), step.prefix + source_of(other));
    if (has_halves(cicc, graph)) witness_.emplace(cicc, others_, graph, compilation_);

    Step next = step.plain();
    if (witness_ && witness_->run().bitcode) {
      if (cicc.has(StageOption::makes_module_id))
        graph.put(cicc.file_of(StageOption::module_id_file),
                  witness_->run().result.outputs[cicc.output_index(StageOption::module_id_file)]);
      next.rule = [self = shared_from_this()](const Step& same, Graph& grown) {
        return self->finish(self->witness_->run(), same, grown);
      };
    }
    graph.put(witness_signal, nullptr);
    graph.add(std::move(next));
    return std::nullopt;
  }

  std::optional<ActionResult> follow(const Step& step, Graph& graph) const {
    if (!has_halves(step.stage, graph))
      return run_plain("cicc does not run in halves", step, graph);
    if (!witness_) return run_plain("the witness did not compile", step, graph);
    return follow(*witness_, step, graph);
  }

 private:
  bool has_halves(const Stage& cicc, const Graph& graph) const {
    return obstacle_to_halves(compilation_.action_for(cicc, graph), cicc, compilation_).empty();
  }

  void report(const std::string& what, const Step& step) const {
    count_in_fast_mode(compilation_, what);
    compilation_.trace({}, "slice", step.stage.target, what);
  }

  std::nullopt_t run_plain(const std::string& reason, const Step& step, Graph& graph) const {
    report("not pruned: " + reason, step);
    graph.add(step.plain());
    return std::nullopt;
  }

  // For a run on the whole source.
  std::optional<ActionResult> finish(const FrontEndRun& run, const Step& step, Graph& graph) const {
    if (run.bitcode)
      if (auto result = run.optimise(step.stage, compilation_)) return result;
    // Another run could choose another id than the one that the other targets have.
    Step plain = step.plain();
    if (!others_.empty()) take_module_id_as_input(plain.stage);
    graph.add(std::move(plain));
    return std::nullopt;
  }

  std::optional<ActionResult> follow(const Witness& witness, const Step& step, Graph& graph) const {
    if (witness.is(step.stage)) {
      report("not pruned: its own code differs from the witness's", step);
      return finish(witness.run(), step, graph);
    }
    std::string reason = witness.silence();
    if (!reason.empty()) return run_plain(reason, step, graph);

    for (const Breadth breadth : {Breadth::narrow, Breadth::wide}) {
      try {
        // The narrow slice's reason says more than that a wide one would be too large.
        if (const std::string objection = witness.objection_to(breadth); !objection.empty()) {
          if (reason.empty()) reason = objection;
          continue;
        }
        const Slice& slice = witness.slice_of(graph.get(source_of(step.stage)), breadth);
        if (const Witness& other = witness.witness_for(slice, breadth); &other != &witness)
          return follow(other, step, graph);
        ActionResult result = compile(slice, witness.trial(breadth), witness, step.stage, graph);
        if (breadth == Breadth::wide) report("slice widened: " + reason, step);
        count_in_fast_mode(compilation_, "run on pruned text");
        return result;
      } catch (const NeedsWholeSource& refusal) {
        reason = refusal.what();
        break;
      } catch (const CannotSlice& refusal) {
        reason = refusal.what();
      }
    }
    report("not pruned: " + reason, step);
    // Like a witness, it then needs no run after a comment.
    return finish({step.stage, graph, compilation_}, step, graph);
  }

  // Throws CannotSlice with the reason that there is no result.
  ActionResult compile(const Slice& slice, const Witness::Trial& trial, const Witness& witness,
                       const Stage& cicc, const Graph& graph) const try {
    if (!trial.refusal.empty()) throw CannotSlice(trial.refusal);
    const FrontEndRun run(cicc, graph, compilation_, &slice);
    if (!run.order) throw CannotSlice("the target's slice does not compile");
    if (!std::ranges::includes(trial.messages, messages_in(run.result)))
      throw NeedsWholeSource("the target has warnings of its own");
    std::optional<ActionResult> result = run.optimise(cicc, compilation_);
    if (!result) throw NeedsWholeSource("the optimiser has messages");
    // The witness has shown those of the front end.
    result->out.erase(0, run.result.out.size());
    result->err.erase(0, run.result.err.size());

    File& ptx = result->outputs[cicc.output_index(StageOption::output)];
    if (calls_undefined_function(ptx->bytes)) throw CannotSlice("a function is not defined");
    ptx = make_file(run.order->restore(ptx->bytes, *trial.order, *witness.run().order));
    return std::move(*result);
  } catch (const CannotSplice& reason) {
    throw CannotSlice(reason.what());
  }

  const Compilation& compilation_;
  std::vector<Stage> others_;
  std::optional<Witness> witness_;  // once its step has run, if cicc runs in halves
};

}  // namespace

void slice_targets(Step& witness, const std::vector<Step*>& others,
                   const Compilation& compilation) {
  const auto steps = std::make_shared<SliceSteps>(others, compilation);
  witness.rule = [steps](const Step& step, Graph& graph) { return steps->testify(step, graph); };
  for (Step* other : others) {
    other->awaited = witness_signal;
    other->rule = [steps](const Step& step, Graph& graph) { return steps->follow(step, graph); };
  }
}

}  // namespace cubinet::compile
