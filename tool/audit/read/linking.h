// Resolves the CUDA libraries that each file needs, as the dynamic linker would.
//
// The linker tries DT_RPATH, LD_LIBRARY_PATH, DT_RUNPATH, the folders of ld.so.conf and the default
// ones. But it first looks among the libraries that are loaded already, and Python extensions rely
// on that: torchvision has no path to `libcudart.so.12`, which `import torch` has loaded. So a
// library anywhere in the same folder or image counts, after those on the search path. Another
// input's counts if this one has none in any version, and is no whole system.
//
// A library that the inputs lack may be on the machine, unless they have their own dynamic linker,
// as an image has. If they have it in another major version, that is the one that was meant.
#pragma once

#include <vector>

#include "audit/read/inventory.h"
#include "audit/read/setup_files.h"

namespace cubinet::audit {

// Sets the state of each needed library, and each file's major version of CUDA. Under `--only`,
// the inputs are read in part, and nothing is known to be missing.
void resolve_libraries(Inventory& inventory, const std::vector<SetupFile>& setup,
                       const Links& links, bool is_read_in_part);

}  // namespace cubinet::audit
