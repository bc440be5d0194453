// Which image of a fatbin the driver picks, and which one nvlink does. docs/hardware.md has the
// evidence.
//
// Both go by the entries' headers alone. Neither tries a second image if it cannot use the first.
#pragma once

#include "audit/read/inventory.h"

namespace cubinet::audit {

// CUDA_FORCE_PTX_JIT makes the driver ignore cubins.
enum class Loading { ordinary, ptx_only };

// Whether the driver, on any GPU, is sure to consider it. One that does not know an entry's form
// passes over it.
bool is_ordinary(const FoundImage& image);
// With `later` after `earlier` in their fatbin.
bool outranks(const FoundImage& later, const FoundImage& earlier);

// These are null if no ordinary image is sure to suit the GPU.
const FoundImage* drivers_pick(const FoundModule& module, const Device& device,
                               Loading loading = Loading::ordinary);
const FoundImage* linkers_pick(const FoundModule& module, const Device& device);

}  // namespace cubinet::audit
