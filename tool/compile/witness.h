// The one target whose front end sees the whole source, and by which slices are judged.
//
//   120.ii ─▶ front end ─▶ IR, launch stubs, messages
//     └─▶ slice ─▶ front end ─▶ the same IR?  ─ yes ─▶  80.ii ─▶ slice ─▶ front end ─▶ ...
//                                             ─ no ──▶  a wider slice, or 80.ii whole
//
// The witness's own code, and the stubs that the host compiles, never come from a slice.
#pragma once

#include <future>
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
  const ModuleOrder& order() const { return *order_; }
  // Why such a slice is not worth a trial, or empty. These three throw CannotSlice.
  std::string objection_to(Breadth breadth) const;
  // Targets often have the same text, and then share a slice.
  const Slice& slice_of(const File& source, Breadth breadth) const;
  const Slice& own_slice(Breadth breadth) const { return slice_of(source_, breadth); }
  const Trial& trial(Breadth breadth, const Graph& graph) const;

 private:
  void take_evidence(const FrontEndRun& run, const Graph& graph);
  Slice cut(const File& source, Breadth breadth) const;
  Trial try_slice(Breadth breadth, const Graph& graph) const;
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
  File source_;

  mutable std::mutex mutex_;
  mutable std::map<std::pair<Digest, Breadth>, std::shared_future<Slice>> slices_;
  mutable std::map<Breadth, std::shared_future<Trial>> trials_;
};

// The first line of each, without its position, which a cached run may have had elsewhere.
std::set<std::string> messages_in(const ActionResult& result);

}  // namespace cubinet::compile
