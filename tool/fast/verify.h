// `verify` mode: holds a fast cicc result against the exact one.
#pragma once

#include "stages/workbench.h"

namespace cubinet {

// Throws Error, naming the kernel, if machine code, kernel metadata, device data or the
// host's launch stubs would differ.
void verify_fast_result(const Stage& cicc, const StageResult& exact, const StageResult& fast,
                        Workbench& workbench);

}  // namespace cubinet
