// A bundle on disk, checked from end to end before anything is made from it.
//
// It may be far larger than memory: nothing that was read stays resident.
#pragma once

#include "core/bundle.h"
#include "util/diagnostic.h"
#include "util/files.h"

namespace cubinet::formats {

// `name` says where the bundle is: a path, or a member of an archive.
Diagnostic diagnose(const BundleError& error, const std::string& name);

// The image's standard fatbin, checked, from a bundle of either storage. Throws BundleError.
std::string fatbin_of(const BundleView& bundle, const Image& image);

// Everything here throws Error.
class BundleFile {
 public:
  // Verifies every stored byte.
  explicit BundleFile(const fs::path& path, Shards shards = Shards::refuse);

  const fs::path& path() const { return path_; }
  const BundleView& view() const { return view_; }
  const Manifest& manifest() const { return view_.manifest(); }
  Storage storage() const { return manifest().storage; }

  // For an image of the manifest, or a copy of one.
  std::string fatbin(const Image& image) const;
  // Whether each frame of a compact bundle gives the fatbin that the manifest describes.
  void verify_expansions() const;

 private:
  fs::path path_;
  MappedFile file_;
  BundleView view_;
};

}  // namespace cubinet::formats
