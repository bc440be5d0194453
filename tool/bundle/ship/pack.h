// Makes a package of bundles and headers. docs/shipping.md specifies the layout.
#pragma once

#include <string>
#include <vector>

#include "bundle/ship/contents.h"
#include "bundle/ship/seal.h"

namespace cubinet::bundle {

struct PackRequest {
  std::vector<std::string> bundles;  // in any order
  std::vector<std::string> headers;
  std::string name;     // empty for the bundles' first in alphabetical order
  std::string version;  // or empty
  fs::path output;
  PackageFormat format = PackageFormat::tar_zst;
};

struct Packed {
  std::string name;
  std::string folder;
  Sums sums;
  std::string sha256;
};

// Throws Error.
Packed pack(const PackRequest& request);

}  // namespace cubinet::bundle
