// Finds the stubs that pruning would hide. An empty kernel is known for a stub only by another
// image in which it does something, so `check` passes it once that image is gone.
#pragma once

#include <set>

#include "fleet/fleet.h"
#include "formats/fatbin.h"

namespace cubinet::audit {

struct HiddenStub {
  int sm = 0;
  std::string symbol;

  auto operator<=>(const HiddenStub&) const = default;
};

// Only the largest dropped image is compared, which takes a small part of the time that `check`
// needs for all. Throws FormatError.
std::set<HiddenStub> find_hidden_stubs(const formats::Fatbin& fatbin,
                                       const std::vector<bool>& needed, const fleet::Fleet& fleet);

}  // namespace cubinet::audit
