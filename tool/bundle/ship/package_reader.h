// Reads a package's archive through libarchive, and checks every byte of it.
//
// A seal is no signature: anyone can make one. So the members are not trusted either, and only
// regular files with plain paths in one top folder reach the caller.
#pragma once

#include <functional>
#include <string>

#include "bundle/ship/seal.h"

namespace cubinet::bundle {

// These throw an Error, with Exit::finding if the package is at fault.
class PackageReader {
 public:
  // Checks the seal.
  explicit PackageReader(const fs::path& path);

  const std::string& sha256() const { return sha256_; }

  struct Summary {
    std::string folder;
    size_t files = 0;
  };
  // Takes a member's path, top folder included, and gives the place for its bytes.
  using OpenMember = std::function<PieceSink(const std::string& path)>;
  // The sums are checked last, so what `open` received is sound only once this has returned.
  Summary read(const OpenMember& open = {}) const;

 private:
  InputFile file_;
  PackageFormat format_;
  std::string sha256_;
};

}  // namespace cubinet::bundle
