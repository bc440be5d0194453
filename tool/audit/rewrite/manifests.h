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

// Nothing if the bundle should stay as it is: it would be no smaller, or it fails some pool.
// Throws FormatError.
std::optional<FittedBundle> fit_bundle(const BundleView& bundle, const Fitting& fitting);

}  // namespace cubinet::audit
