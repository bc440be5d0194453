// Turns an image of a compact bundle back into its fatbin.
//
// zstd itself is the caller's to give, which keeps it out of the plain runtime.
#pragma once

#include <memory>

#include "core/bundle.h"

namespace cubinet {

// At best, four bytes of zstd give a block of 128 KiB.
inline constexpr uint64_t best_zstd_ratio = 32768;

// The same as cubinet_decoder_function in cubinet.h, which describes it.
using Decoder = int (*)(void* out, size_t size, const void* frame, size_t frame_size,
                        const void* base, size_t base_size);

// Aligned as the driver needs. Unlike a string, it takes memory only as it is filled.
struct ExpandedFatbin {
  std::unique_ptr<char[]> memory;
  std::string_view bytes;  // within the memory
};

// Reads the image and its bases, and no other. Throws BundleError or std::bad_alloc.
ExpandedFatbin expand_image(const BundleView& bundle, const Image& image, Decoder decode);

}  // namespace cubinet
