// The one target whose front end sees the whole source, and by which slices are judged.
//
//   120.ii ─▶ front end ─▶ IR, launch stubs, messages
//     └─▶ slice ─▶ front end ─▶ the same IR?  ─ yes ─▶  80.ii ─▶ slice ─▶ front end ─▶ ...
//                                             ─ no ──▶  a wider slice, or 80.ii whole
//
// The witness's own code, and the stubs that the host compiles, never come from a slice.
#pragma once

#include <mutex>

#include "compile/kernels/module_order.h"
#include "compile/slice/slice.h"
#include "compile/split_cicc.h"

namespace cubinet::compile {

// A run of cicc's first half, on a source or on a slice.
struct FrontEndRun {
  // The key is the text's tokens, with their positions only where those can reach a result.
  FrontEndRun(const toolkit::Stage& cicc, const Graph& graph, const Compilation& compilation,
              const Slice* slice = nullptr);

  // The stage's result. Nothing if only a run of cicc as a whole can give nvcc's messages.
  std::optional<ActionResult> optimise(const toolkit::Stage& cicc,
                                       const Compilation& compilation) const;

  ActionResult result;
  std::optional<Bitcode> bitcode;    // unless it failed
  std::optional<ModuleOrder> order;  // if that can be read
};

// Safe from any thread, once its step has ended.
class Witness : public std::enable_shared_from_this<Witness> {
 public:
  // The file that its step puts in the graph, whatever the outcome.
  static constexpr const char* signal = "the witness's signal";

  // A slice of the witness's source, and what came of it.
  struct Trial {
    std::string refusal;  // why other targets may not use such a slice, or empty
    std::optional<ModuleOrder> order;
    std::set<std::string> messages;
  };

  Witness(const Compilation& compilation, size_t other_targets)
      : compilation_(compilation), other_targets_(other_targets) {}

  // The rule of its step.
  std::optional<ActionResult> testify(const Step& step, Graph& graph);

  bool has_compiled() const { return has_compiled_; }
  // Why there is nothing to judge a slice by, or empty. The rest may be called only then.
  const std::string& silence() const { return silence_; }
  const std::vector<toolkit::Registration>& registrations() const { return registrations_; }
  const ModuleOrder& order() const { return *order_; }
  const Digest& interface() const { return interface_; }
  // Why such a slice is not worth a trial, or empty.
  const std::string& objection_to(Breadth breadth) const { return attempt(breadth).objection; }
  const Trial& trial(Breadth breadth, const Graph& graph) const;

 private:
  struct Attempt {
    std::once_flag is_cut;
    Slice slice;
    std::string objection;
    std::once_flag is_tried;
    Trial trial;
  };

  void take_evidence(const FrontEndRun& run, const Graph& graph);
  Attempt& attempt(Breadth breadth) const;
  std::string judge(const FrontEndRun& run) const;

  const Compilation& compilation_;
  const size_t other_targets_;
  toolkit::Stage cicc_;
  bool has_compiled_ = false;
  std::string silence_ = "the witness did not compile";
  std::vector<toolkit::Registration> registrations_;
  std::optional<ModuleOrder> order_;
  Digest meaning_;
  size_t instructions_ = 0;  // dead ones too
  std::optional<Slicer> slicer_;
  Digest interface_;
  mutable std::array<Attempt, 2> attempts_;
};

// The first line of each, without its position, which a cached run may have had elsewhere.
std::set<std::string> messages_in(const ActionResult& result);

}  // namespace cubinet::compile
