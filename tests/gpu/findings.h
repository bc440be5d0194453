// How a step adds to the record. It prints what it has found as soon as it knows it, and the runner
// merges those lines into the record, so a step that then hangs has lost nothing.
#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

#include "selection.h"

namespace cubinet::kit {

using Findings = nlohmann::ordered_json;

// `findings` has the shape of the record. Someone who runs a whole program by hand gets only prose.
inline void report(const Selection& selection, const Findings& findings) {
  if (selection.is_everything()) return;
  std::printf("data  %s\n",
              findings.dump(-1, ' ', true, Findings::error_handler_t::replace).c_str());
}

}  // namespace cubinet::kit
