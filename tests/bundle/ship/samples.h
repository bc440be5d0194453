// Bundles whose images are only noise, for what never looks inside an image.
#pragma once

#include "core/manifest.h"
#include "harness/workspace.h"

namespace cubinet::test {

// From CUDA 12.4 unless another toolkit is given.
Image image_for(const std::string& target, const Arguments& kernels = {"k"},
                Version toolkit = {12, 4});

// Every image gets `image_size` bytes of its own, half of which compress.
void write_noise_bundle(const fs::path& path, const Manifest& manifest, size_t image_size = 61);

// One module for each megabyte, with an image for the target.
void write_large_bundle(const fs::path& path, const std::string& target, size_t megabytes);

}  // namespace cubinet::test
