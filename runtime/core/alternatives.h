// Chooses among several files of one bundle, such as those of `prune --per-pool`.
// The loader's search path and the auditor both ask here.
//
//  1. A file that leaves no undeclared gap, then one that serves more modules.
//  2. The one whose images selection prefers, in more modules.
//  3. The one made for this GPU, with the newest driver that is not newer than this one.
#pragma once

#include <span>
#include <string_view>

#include "core/manifest.h"

namespace cubinet {

// Whether it is `NAME.cubinet` or `NAME.ANYTHING.cubinet`.
bool is_file_name_of(std::string_view file_name, std::string_view bundle_name);

// Over all the devices. False for equals.
bool serves_better(const Manifest& a, const Manifest& b, std::span<const Device> devices);

}  // namespace cubinet
