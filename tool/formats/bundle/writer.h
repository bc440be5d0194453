// Writes a bundle. docs/bundle-format.md specifies the bytes.
//
// They depend on the arguments alone, and for compact storage on libzstd and liblz4: not on the
// time, the folder or the host. Writing what was read from a bundle gives that bundle again.
#pragma once

#include <functional>

#include "core/manifest.h"
#include "util/files.h"

namespace cubinet::formats {

// Gives the fatbin of an image, counted as by images_of(). It may be asked more than once.
using FatbinSource = std::function<std::string(size_t index)>;

// Writes in the manifest's storage, and replaces what the manifest says of where and how each
// image is stored. Holds only a few images at a time. The file appears whole or not at all.
void write_bundle(const fs::path& path, Manifest manifest, const FatbinSource& source);
void write_bundle(const fs::path& path, Manifest manifest,
                  const std::vector<std::string_view>& fatbins);

// The head of a bundle whose images have their places, padded with spaces to at least that size.
std::string make_head(const Manifest& manifest, uint64_t payload_size, size_t least_size = 0);

}  // namespace cubinet::formats
