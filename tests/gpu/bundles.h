// The checks of the other ways to make, open and launch a bundle.
#pragma once

#include "rig.h"

namespace cubinet::kit {

std::string typed_launch(Rig& rig);
std::string compact_bundle(Rig& rig);
std::string spliced_bundle(Rig& rig);
std::string startup_check(Rig& rig);

}  // namespace cubinet::kit
