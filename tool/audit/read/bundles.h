// Turns a bundle's single-image fatbins into the modules that its manifest describes.
//
// The manifest is checked and not believed: a tool such as nvprune removes images and
// leaves it as it was. Images are matched by size and checksum, which also works in an
// object, where the payload has no address yet. A compact bundle is expanded first, and is
// then read like any other.
#pragma once

#include <optional>
#include <vector>

#include "audit/read/locate.h"
#include "core/bundle.h"
#include "formats/elf.h"

namespace cubinet::audit {

// A bundle that `cubinet embed` put into an ELF file.
struct EmbeddedBundle {
  BundleHead head;
  std::optional<formats::Bytes> frames;  // the payload, if it is compact and still there
  std::string_view section;              // of the frames
};

// These throw FormatError or BundleError.
void locate_bundle(Contents contents, LocatedFile& file, ExpansionBudget& budget);
std::vector<EmbeddedBundle> find_embedded_bundles(const formats::Elf& elf,
                                                  const std::vector<formats::ElfNote>& notes);
// A compact bundle file that is held as data, at the start of the bytes.
std::optional<BundleView> compact_bundle_at(formats::Bytes bytes);
// The bundle lies within `whole`.
std::vector<LocatedModule> locate_compact(const BundleView& bundle, Contents whole,
                                          LocatedFile& file, ExpansionBudget& budget);
// Replaces the bundle's fatbins among `modules`.
void adopt_embedded_bundle(const BundleHead& head, std::vector<LocatedModule>& modules,
                           LocatedFile& file);

// Once the images are open: notes each that is not what the manifest says.
void compare_with_manifest(const FoundModule& module, LocatedFile& file);

}  // namespace cubinet::audit
