// Keeps cubinet's own manifests true of pruned code. docs/bundle-format.md specifies them.
//
// A note cannot change its size, so a new manifest is padded to that of the old one.
#pragma once

#include "audit/rewrite/fitting.h"
#include "core/bundle.h"

namespace cubinet::audit {

// What goes in the place of the descriptor's manifest, for a fatbin that now has these images.
std::string redeclare(formats::Bytes descriptor, const std::vector<ImageTraits>& images,
                      const fleet::Fleet& fleet);

struct FittedBundle {
  Manifest manifest;
  std::string payload;
  Tally tally;

  // Nothing if it does not fit that size.
  std::optional<std::string> head_of_size(size_t size);
};

// Such a bundle stays whole, so that the loader's diagnosis still names all that was built.
bool fails_some_pool(const BundleView& bundle, const fleet::Fleet& fleet);

// Nothing if the bundle would be no smaller. Throws FormatError.
std::optional<FittedBundle> fit_bundle(const BundleView& bundle, const Fitting& fitting);

}  // namespace cubinet::audit
