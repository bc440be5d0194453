// A target whose front end sees the whole source, and by which other targets' slices are judged.
//
//   120.ii ─▶ front end ─▶ IR, launch stubs, messages
//     └─▶ slice ─▶ front end ─▶ the same IR?  ─ yes ─▶  80.ii ─▶ slice ─▶ front end ─▶ ...
//                                             ─ no ──▶  a wider slice, or 80.ii whole
//
// It cannot speak for code that it has not seen. So targets for which the project's own kernels or
// host code differ get a witness from among themselves.
#pragma once

#include <future>
#include <mutex>

#include "compile/front_end.h"

namespace cubinet::compile {

// Safe from any thread.
class Witness {
 public:
  // A slice of the witness's source, and what came of it.
  struct Trial {
    std::string refusal;  // why other targets may not use such a slice, or empty
    std::optional<ModuleOrder> order;
    std::set<std::string> messages;
  };

  // Runs the front end. `others` are the stages that it may speak for.
  Witness(toolkit::Stage cicc, std::vector<toolkit::Stage> others, const Graph& graph,
          const Compilation& compilation);

  bool is(const toolkit::Stage& cicc) const { return cicc.outputs == cicc_.outputs; }
  const FrontEndRun& run() const { return run_; }
  // Why there is nothing to judge a slice by, or empty.
  std::string silence() const;

  // The rest are only for a witness that is not silent, and throw CannotSlice.

  // Why such a slice is not worth a trial, or empty.
  std::string objection_to(Breadth breadth) const;
  // Targets often have the same text, and then share a slice.
  const Slice& slice_of(const File& source, Breadth breadth) const;
  // For the slice of one of the others: this one, or one of those.
  const Witness& witness_for(const Slice& slice, Breadth breadth) const;
  const Trial& trial(Breadth breadth) const;

 private:
  const Slice& own_slice(Breadth breadth) const { return slice_of(source_, breadth); }
  Slice cut(const File& source, Breadth breadth) const;
  Trial try_slice(Breadth breadth) const;
  std::string judge(const FrontEndRun& run) const;

  const toolkit::Stage cicc_;
  const std::vector<toolkit::Stage> others_;
  const Graph& graph_;
  const Compilation& compilation_;
  const File source_;
  const FrontEndRun run_;
  Digest meaning_;
  size_t instructions_ = 0;  // dead ones too
  std::vector<toolkit::Registration> registrations_;

  mutable std::mutex mutex_;
  mutable std::map<std::pair<Digest, Breadth>, std::shared_future<Slice>> slices_;
  mutable std::map<Breadth, std::shared_future<Trial>> trials_;
  mutable std::map<Digest, std::shared_future<std::unique_ptr<Witness>>> deputies_;  // by own code
};

}  // namespace cubinet::compile
