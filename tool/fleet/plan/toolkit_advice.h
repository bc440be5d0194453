// Explains why a toolkit cannot serve a pool, and which one can.
//
// What the toolkit at hand supports is always asked of it. The history in the tables
// only words the advice about toolkits that are not at hand.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fleet/fleet.h"
#include "toolkit/toolkit.h"

namespace cubinet::fleet {

// Nothing for a GPU that we do not know. Thor's two names count as one.
std::optional<Version> first_toolkit_with(const Target& target);
// Nothing while toolkits still have it.
std::optional<Version> last_toolkit_with(int sm);

// The toolkits that know a target by that very name.
struct Lifetime {
  std::optional<Version> first;
  std::optional<Version> last;

  bool includes(Version toolkit) const {
    return first.value_or(toolkit) <= toolkit && toolkit <= last.value_or(toolkit);
  }
};
Lifetime lifetime_of(const Target& target);

// For a pool whose target the toolkit lacks.
Diagnostic unsupported_target(const Pool& pool, const toolkit::Toolkit& toolkit,
                              bool jit_would_serve);

// "CUDA 12.8 to 12.9 serves the whole fleet...", or what to do if none does.
std::string advise_toolkit(const std::vector<Pool>& pools);

}  // namespace cubinet::fleet
