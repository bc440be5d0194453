// Finds any changed, missing or extra byte in a bundle, a package or an unpacked package.
#pragma once

#include "util/files.h"

namespace cubinet::bundle {

struct Verified {
  std::string kind;    // `bundle`, `shard`, `package` or `folder`
  size_t count = 0;    // of images in a bundle or shard, or else of files
  std::string sha256;  // of a package
};

// Throws an Error: with Exit::finding if the input can be read but is not whole.
Verified verify(const fs::path& path);

}  // namespace cubinet::bundle
