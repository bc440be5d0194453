// A bundle on disk, checked from end to end before anything is made from it.
#pragma once

#include <string>

#include "core/bundle.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace cubinet {

// `name` says where the bundle is: a path, or a member of an archive.
Diagnostic diagnose(const BundleError& error, const std::string& name);

class BundleFile {
 public:
  // Verifies every checksum. Throws Error.
  explicit BundleFile(const fs::path& path);

  const fs::path& path() const { return path_; }
  const BundleView& view() const { return view_; }

 private:
  fs::path path_;
  MappedFile file_;
  BundleView view_;
};

}  // namespace cubinet
