// What a file's host code says about its kernels. Call once the images are open.
#pragma once

#include "audit/read/locate.h"

namespace cubinet::audit {

// Sets `exported` and `unregistered` on each kernel, and adds those that are `only_on_host`. Throws
// FormatError.
void read_host_side(LocatedFile& file);

}  // namespace cubinet::audit
