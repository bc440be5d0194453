// Tells a cubin, PTX or fatbin from a CUDA source, and reads it.
//
// The content decides and the name does not, since compilers that users drive from scripts
// name their files as they like. A file is read once, so what is planned is what is stored.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/manifest.h"
#include "util/files.h"

namespace cubinet::fleet {

struct PrebuiltImage {
  ImageTraits traits;
  std::string fatbin;  // with this image alone
};

struct Prebuilt {
  std::vector<PrebuiltImage> images;  // never empty; cubins, then PTX, and no target twice
  std::string digest;                 // the same however a text was saved

  // Null if there is none.
  const PrebuiltImage* find(const Target& target) const;
  bool has_ptx() const { return images.back().traits.target.kind == ImageKind::ptx; }
};

// Null for a source. Throws Error for a file that is neither, or that a bundle cannot hold.
std::shared_ptr<const Prebuilt> read_prebuilt(const fs::path& directory, const std::string& source,
                                              const std::string& location);

// In a manifest, such a variant is the one that names no compiler.
inline bool is_prebuilt(const Variant& variant) {
  return variant.toolkit.empty() && !variant.source_digest.empty();
}

}  // namespace cubinet::fleet
