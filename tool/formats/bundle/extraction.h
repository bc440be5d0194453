// Writes a bundle's images as the standard fatbin files that NVIDIA's tools read.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "formats/bundle/bundle_file.h"
#include "util/files.h"

namespace cubinet::formats {

// Names the files of one folder. The words come from the input, so each name is made
// harmless (no path, dot file or option) and distinct, even where case is ignored.
class FileNamer {
 public:
  std::string name(std::string_view words, std::string_view extension);

 private:
  std::set<std::string> taken_;
};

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
