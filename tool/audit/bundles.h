// Turns a bundle's single-image fatbins into the modules that its manifest describes.
//
// The manifest is checked and not believed: a tool such as nvprune removes images and
// leaves it as it was. Images are matched by size and checksum, which also works in an
// object, where the payload has no address yet.
#pragma once

#include <vector>

#include "audit/locate.h"
#include "core/bundle.h"

namespace cubinet {

// These throw FormatError.
void locate_bundle(Contents contents, LocatedFile& file);
// Replaces the bundle's fatbins among `modules`.
void adopt_embedded_bundle(Bytes head, std::vector<LocatedModule>& modules, LocatedFile& file);

// Once the images are open: notes each that is not what the manifest says.
void compare_with_manifest(const FoundModule& module, LocatedFile& file);

}  // namespace cubinet
