// Picks the best compression that every driver in the fleet reads. An older driver
// takes zstd for a damaged image, at run time and with no hint of the cause.
#pragma once

#include <string>
#include <vector>

#include "core/manifest.h"
#include "fleet/fleet.h"
#include "toolkit/toolkit.h"

namespace cubinet::fleet {

struct CompressionChoice {
  Compression method = Compression::lz4;
  std::string reason;
};

CompressionChoice choose_compression(const std::vector<Pool>& pools,
                                     const toolkit::Toolkit& toolkit, Storage storage);

}  // namespace cubinet::fleet
