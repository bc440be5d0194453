// Writes a bundle. docs/bundle-format.md specifies the bytes.
//
// They depend on the arguments alone: not on the time, the folder or the host.
#pragma once

#include <string_view>
#include <vector>

#include "core/manifest.h"
#include "support/files.h"

namespace cubinet {

// Takes one fatbin for each image, in the manifest's order, and fills in each image's
// offset, size and checksum. The file appears whole or not at all.
void write_bundle(const fs::path& path, Manifest manifest,
                  const std::vector<std::string_view>& fatbins);

}  // namespace cubinet
