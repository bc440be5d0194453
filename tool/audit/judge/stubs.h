// Decides which kernels of a chosen image are stubs: they load, and then do not do the job.
//
// The problem: code/body.h says what a kernel does, but an empty kernel may be meant to be empty.
// The evidence is the same kernel in the module's other images. On an A100:
//
//   kernel      in sm_80 (chosen)   in sm_90   finding
//   gemm        empty               works      a stub, and sm_90 is the image that shows it
//   warm_up     empty               empty      none
//   attend      traps               traps      a stub on its own evidence
//   gemm_sm90   empty               works      a guarded stub: its name says whom it is for
//
// "Guarded" means that host code probably launches something else on this GPU. That is a guess
// from names and targets, and it is safe because it hides nothing: a guarded stub is reported
// under a code of its own, and fails the check of one's own code. guards.h has the consumer's view.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "audit/read/inventory.h"

namespace cubinet::audit {

struct Stub {
  uint32_t kernel = 0;
  Body body = Body::empty;
  const FoundImage* with_body = nullptr;  // the nearest image with a body; null if it fails in all
  // Host code probably launches something else on this GPU.
  bool guarded = false;
  // An instantiation that fails in every image, while others of its template, or of a variant of
  // it, work.
  bool is_blanked_out = false;
  // It seems meant for this GPU, which gets the code for an older one: an accident in any view.
  bool is_from_older_target = false;
};

// For one file on one GPU.
class StubFinder {
 public:
  explicit StubFinder(int sm) : sm_(sm) {}

  // Call for every module first: what works is evidence about what does not.
  void add_chosen(const FoundModule& module, const FoundImage& chosen);
  std::vector<Stub> find(const FoundModule& module, const FoundImage& chosen,
                         const std::vector<uint32_t>& kernels) const;

 private:
  bool is_guarded(const FoundModule& module, const Stub& stub, bool only_specific) const;

  int sm_;
  std::unordered_map<std::string_view, int> working_families_;  // to the newest sm named
};

// Whether one copy of a kernel does enough to show that another, `own`, is a stub.
bool does_more(Body other, Body own);

}  // namespace cubinet::audit
