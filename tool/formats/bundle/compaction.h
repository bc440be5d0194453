// Makes the frames of compact storage.
//
// Each fatbin is first freed of nvcc's compression, which would hide its likeness to its
// neighbours and tie it to the drivers that read that compression.
#pragma once

#include <functional>
#include <string_view>

#include "formats/bundle/writer.h"

namespace cubinet::formats {

// Sets the image's offset, size and checksum.
using FrameSink = std::function<void(Image& image, std::string_view frame)>;

// Gives `store` one frame for each distinct fatbin, in the manifest's order, and describes
// every image in the manifest. Throws Error.
void compact_images(Manifest& manifest, const FatbinSource& source, const FrameSink& store);

// For a source that gave one image differently when asked again.
[[noreturn]] void refuse_changed_image(const Image& image);

}  // namespace cubinet::formats
