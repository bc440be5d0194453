// The files that `pack` adds to bundles: the manifest, and what a CMake consumer needs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/bundle/bundle_file.h"

namespace cubinet::bundle {

struct PackedBundle {
  std::string file_name;
  const formats::BundleFile* file = nullptr;

  std::string path() const { return "bundles/" + file_name; }
};

// Every name in it is plain (see contents.h), and so needs no escaping.
struct PackageDescription {
  std::string name;
  std::string version;
  std::map<std::string, std::vector<PackedBundle>> bundles;  // a bundle's name, and its files
  std::map<std::string, std::string> headers;                // the user's: name and text
};

// For people and scripts. `paths` are those that the sums cover.
std::string package_manifest(const PackageDescription& package,
                             const std::vector<std::string>& paths);

// From path to text: the CMake config, and a header and a source to embed each bundle.
std::map<std::string, std::string> consumer_files(const PackageDescription& package);

}  // namespace cubinet::bundle
