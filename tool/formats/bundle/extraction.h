// Writes a bundle's images as the standard fatbin files that NVIDIA's tools read.
#pragma once

#include <string>
#include <vector>

#include "formats/bundle/bundle_file.h"
#include "util/files.h"

namespace cubinet::formats {

struct ExtractedImage {
  std::string module;
  std::string source;
  Target target;
  fs::path path;
};

inline constexpr std::string_view extracted_manifest = "manifest.json";

// Writes MODULE.TARGET.fatbin for each image, and the manifest. Other files are left alone.
std::vector<ExtractedImage> extract_bundle(const BundleFile& bundle, const fs::path& folder);

}  // namespace cubinet::formats
