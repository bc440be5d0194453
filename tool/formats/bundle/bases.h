// Chooses the image that each one of a compact bundle is compressed against.
//
// The nearest target gives the smallest frame, but the loader must expand a whole chain of
// bases. So small images form long chains, and large ones short chains.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/manifest.h"

namespace cubinet::formats {

// Images are counted as by images_of(), and have their fatbins' sizes. `originals` gives the
// first image with the same fatbin as each, whose base it shares.
std::vector<std::optional<uint32_t>> choose_bases(const Manifest& manifest,
                                                  const std::vector<uint32_t>& originals);

}  // namespace cubinet::formats
