// The warm path: checks a launch against the manifest, completes it from the variant's
// needs, and hands it to the driver. Only a failure or a first use may lock or allocate.
#pragma once

#include "loader/open_bundle.h"

namespace cubinet::loader {

void launch(cubinet_kernel& kernel, const cubinet_launch& request, const void* const* arguments,
            const size_t* sizes, size_t count);

}  // namespace cubinet::loader
