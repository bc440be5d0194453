// Which image of a fatbin the driver picks, and which one nvlink does. docs/hardware.md has the
// evidence.
//
// Both go by the entries' headers alone. Neither tries a second image if it cannot use the first.
#pragma once

#include "audit/read/inventory.h"

namespace cubinet::audit {

// CUDA_FORCE_PTX_JIT makes the driver ignore cubins.
enum class Loading { ordinary, ptx_only };

// With `later` after `earlier` in their fatbin.
bool outranks(const FoundImage& later, const FoundImage& earlier);

// These are null if no image is sure to be picked.
const FoundImage* drivers_pick(const FoundModule& module, const Device& device,
                               Loading loading = Loading::ordinary);
const FoundImage* linkers_pick(const FoundModule& module, const Device& device);

}  // namespace cubinet::audit
