// Decides which kernels of a chosen image are stubs: they load, and then do not do the job.
//
// One that always traps or asserts is a stub on its own evidence. One that is empty,
// only prints or is absent needs a witness: another image in which it has a body.
#pragma once

#include <string>
#include <vector>

#include "audit/inventory.h"

namespace cubinet {

struct Stub {
  uint32_t kernel = 0;
  Body body = Body::empty;
  const FoundImage* witness = nullptr;  // the nearest image with a body; null if it fails in all
  // Written for another generation, by its name or its witnesses: host code probably
  // launches something else on this one.
  bool guarded = false;
};

std::vector<Stub> find_stubs(const FoundModule& module, const FoundImage& chosen,
                             const std::vector<uint32_t>& kernels, int sm);

}  // namespace cubinet
