// The checks of grids, blocks and clusters.
#pragma once

#include "rig.h"

namespace cubinet::kit {

std::string clusters(Rig& rig);
std::string block_size(Rig& rig);
std::string open_cluster_size(Rig& rig);
std::string limits(Rig& rig);

}  // namespace cubinet::kit
