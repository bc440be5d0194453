// Makes tensor maps through the driver, and says why when the driver refuses one.
#pragma once

#include "loader/machine.h"

namespace cubinet::loader {

void encode_tensor_map(Machine& machine, cu::Stream stream, const cubinet_tiled_tensor& tensor,
                       cubinet_tensor_map& map);

}  // namespace cubinet::loader
