// Decides which kernels of a chosen image are stubs: they load, and then do not do the job.
//
// One that always traps or asserts is a stub on its own evidence. One that is empty,
// only prints or is absent needs a witness: another image in which it has a body.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "audit/read/inventory.h"

namespace cubinet::audit {

struct Stub {
  uint32_t kernel = 0;
  Body body = Body::empty;
  const FoundImage* witness = nullptr;  // the nearest image with a body; null if it fails in all
  // Host code probably launches something else on this GPU.
  bool guarded = false;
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

}  // namespace cubinet::audit
