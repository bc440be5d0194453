// Decides which files of a saved container image are in the container.
//
// An image is an archive of layers, each an archive itself, and a later layer can
// replace or delete a file. Judging the old copy would report on code that never runs.
// Both `docker save` and OCI layouts are read.
#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

namespace cubinet::audit {

// What reading one member of a possible image showed.
struct MemberSummary {
  std::unordered_set<std::string> names;               // if it was an archive
  std::multimap<std::string, std::string> hard_links;  // from a name to its other names
  std::string json;                                    // if it was a short JSON text
};

class ContainerImage {
 public:
  // Takes every member of an archive or folder, and keeps those that an image would have.
  void add(const std::string& member, MemberSummary summary);
  // Call after the last add(). False if this is no image.
  bool read_manifests();

  bool is_layer(const std::string& member) const;
  // Whether every image that has the layer replaces or deletes the file.
  bool hides(const std::string& layer, const std::string& name) const;

 private:
  bool is_covered(const std::vector<std::string>& stack, const std::string& layer,
                  const std::string& name) const;

  std::map<std::string, MemberSummary> members_;
  std::vector<std::vector<std::string>> stacks_;  // each image's layers, lowest first
};

}  // namespace cubinet::audit
