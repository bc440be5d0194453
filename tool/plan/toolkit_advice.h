// Explains why a toolkit cannot serve a pool, and which one can.
//
// What the toolkit at hand supports is always asked of it. The history kept here
// only words the advice about toolkits that are not at hand.
#pragma once

#include <string>
#include <vector>

#include "fleet/fleet.h"
#include "toolchain/toolkit.h"

namespace cubinet {

// For a pool whose target the toolkit lacks.
Diagnostic unsupported_target(const Pool& pool, const Toolkit& toolkit, bool jit_would_serve);

// "CUDA 12.8 to 12.9 serves the whole fleet...", or what to do if none does.
std::string advise_toolkit(const std::vector<Pool>& pools);

}  // namespace cubinet
